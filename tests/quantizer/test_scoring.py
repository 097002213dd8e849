import numpy as np
import pytest

from fatbit.graph import describe
from fatbit.quantizer.accuracy.scoring import Scorer, default_metric
from fatbit.quantizer.feeds import Selection
from fatbit.samples import from_arrays
from fatbit.schemas import InputError
from tests.graph.models import parsed

RANDOM = np.random.default_rng(0)


def linear(w):
    return parsed(f"g (float[N,{w.shape[0]}] x) => (float[N,{w.shape[1]}] y) {{ y = MatMul(x, w) }}", w=np.float32(w))


def scorer_for(w, x, labels):
    facts = describe(linear(w))
    samples = from_arrays(np.float32(x), labels).fitted_to(facts).train
    return Scorer(linear(w), Selection(samples, np.arange(len(x)), facts), default_metric(samples.labels, facts))


def test_the_estimated_drop_is_steadier_than_counting_and_its_margin_holds():
    w = RANDOM.normal(size=(10, 5))
    noisy = w + 0.2 * RANDOM.normal(size=w.shape)
    x = RANDOM.normal(size=(60, 500, 10))
    labels = (x @ w + RANDOM.gumbel(size=(60, 500, 5))).argmax(2)
    counted = ((x @ w).argmax(2) == labels).mean(1) - ((x @ noisy).argmax(2) == labels).mean(1)
    estimates = [
        scorer_for(w, *part).estimate(linear(noisy).SerializeToString()) for part in zip(x, labels, strict=True)
    ]
    drops, margins = np.array([(estimate.drop, estimate.margin) for estimate in estimates]).T
    assert np.median(np.abs(drops - counted.mean())) < 0.6 * np.median(np.abs(counted - counted.mean()))
    assert drops.mean() == pytest.approx(counted.mean(), rel=0.3)
    assert (drops + margins >= counted.mean()).mean() >= 0.9


def test_samples_without_near_ties_do_not_hide_a_drop():
    """As when the float model was trained on them: all are right, by a margin that the noise never crosses."""
    w, x = RANDOM.normal(size=(10, 5)), RANDOM.normal(size=(4000, 10))
    noisy, labels = w + 0.08 * RANDOM.normal(size=w.shape), (x @ w).argmax(1)
    easy = np.diff(np.sort(x @ w)[:, -2:])[:, 0] > 1.2
    assert ((x[easy] @ noisy).argmax(1) == labels[easy]).mean() > 0.999
    scorer = scorer_for(w, x[easy], labels[easy])
    slight, strong = (scorer.estimate(linear(each).SerializeToString()) for each in ((w + noisy) / 2, noisy))
    assert strong.drop > 3 * slight.drop > 0
    assert not strong.keeps(0.005)


def test_a_variant_that_beats_the_float_model_is_believed():
    w, x = RANDOM.normal(size=(10, 5)), RANDOM.normal(size=(500, 10))
    scorer = scorer_for(w + RANDOM.normal(size=w.shape), x, (x @ w).argmax(1))
    assert scorer.estimate(linear(w).SerializeToString()).accuracy == pytest.approx(1)


def test_the_interval_is_wilsons():
    x = np.repeat([[1, 0], [0, 1]], [81, 19], axis=0)
    score = scorer_for(np.eye(2), x, np.zeros(100, int)).test(linear(np.eye(2)).SerializeToString())
    assert (score.accuracy, *score.interval) == pytest.approx((0.81, 0.7222, 0.8749), abs=1e-4)


@pytest.mark.parametrize(
    ("label", "metric"),
    [(lambda y: y > 0, "classification"), (lambda y: y, "regression"), (lambda y: None, "agreement")],
)
def test_a_lone_output_is_scored_as_its_labels_say(label, metric):
    w, x = RANDOM.normal(size=(4, 1)), RANDOM.normal(size=(200, 4))
    scorer = scorer_for(w, x, label((x @ w)[:, 0]))
    assert scorer.metric == metric
    assert scorer.estimate(linear(w / 2).SerializeToString()).accuracy == pytest.approx(
        1 if metric == "classification" else 0.75, abs=0.02
    )


def test_labels_that_the_model_cannot_give_are_named():
    with pytest.raises(InputError, match="labels run from 1 to 3, but the model has 3 classes"):
        scorer_for(np.eye(3), np.eye(3), np.array([1, 2, 3])).estimate(linear(np.eye(3)).SerializeToString())
