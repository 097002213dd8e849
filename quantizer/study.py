"""Everything that a method works from: the network, its samples, the shared analysis and the scorer."""

from functools import cache, cached_property
from pathlib import Path

import numpy as np
import onnx

from ..samples import Dataset
from ..schemas import InputError
from ..schemas.models import ModelFacts
from ..schemas.variants import Metric, Recipe
from .accuracy.drop import Estimate
from .accuracy.fidelity import Fidelity
from .accuracy.scoring import Scorer
from .activations import BYTE
from .augmentation import is_image, with_copies
from .calibration.analysis import Analysis
from .calibration.guidance import Guides
from .exports.qdq import to_onnx
from .feeds import Selection
from .formats import Draft
from .network import Network, Values, pooling_last, simplify
from .progress import Progress

FEWEST_SAMPLES = 3
MOST_VALIDATION, MOST_TEST = 1000, 10_000
# What one pass over some samples may cost, however many there are to choose from.
PASS_MACS, PASS_BYTES, FEWEST_IN_A_PASS = 5e11, 2**30, 32
MOST_COPIES, COPIES_MACS = 8, 6e10


class Subject:
    """A model and its data, split once so that all its variants are compared on the same samples."""

    def __init__(self, model: onnx.ModelProto, facts: ModelFacts, dataset: Dataset) -> None:
        if len(dataset.train) < FEWEST_SAMPLES:
            raise InputError("dataset", f"it has {len(dataset.train)} training sample(s). Give a few hundred.")
        self.model, self.facts = model, facts
        train = Selection(dataset.train, np.arange(len(dataset.train)), facts).shuffled(0)
        most_kept = max(1, PASS_BYTES // 4 // max(1, facts.output_bytes))
        held_out = min(len(train) // 3, MOST_VALIDATION, most_kept)
        self.validation, self.training = train[:held_out], train[held_out:]
        self.test = None
        if dataset.test is not None:
            test = Selection(dataset.test, np.arange(len(dataset.test)), facts)
            self.test = test.shuffled(0)[: min(MOST_TEST, most_kept)]
        self._scorers: dict[tuple[int, Metric], Scorer] = {}

    @cached_property
    def network(self) -> Network:
        network = Network(simplify(self.model), *self._example)
        if not network.layers:
            raise InputError("model", "it has no weights to quantize. Describe it as a variant with its own latency.")
        return network

    def network_for(self, recipe: Recipe) -> Network:
        return self._pooling_last if recipe.method == "auto" and recipe.input_bits < BYTE else self.network

    @cached_property
    def _pooling_last(self) -> Network:
        return pooling_last(self.network, *self._example)

    @property
    def _example(self) -> tuple[Values, int]:
        return next(self.training.batches(1)).feed, self.facts.batch_size or 1

    def scorer(self, selection: Selection, metric: Metric) -> Scorer:
        return self._scorers.setdefault((id(selection), metric), Scorer(self.model, selection, metric))


class Study:
    """A subject as one draw of training samples and one metric see it. Recipes that agree on those share a study."""

    def __init__(
        self,
        subject: Subject,
        network: Network,
        samples: int | None,
        seed: int,
        metric: Metric,
        checkpoints: Path | None,
    ) -> None:
        self.network, self.facts, self.metric = network, subject.facts, metric
        self.training: Selection = subject.training.shuffled(seed)[:samples]
        self.validation: Scorer = subject.scorer(subject.validation, metric)
        self._checkpoints = checkpoints
        self._analyses: dict[bool, Analysis] = {}
        self.guides = cache(Guides)
        """Those of an analysis."""

    @cached_property
    def fidelity(self) -> Fidelity:
        first = self.facts.outputs[0]
        has_classes = self.metric == "classification" and len(first.sample_shape) == 1 and first.sample_shape[0] > 1
        feeds = [batch.feed for batch in self.training[:8].batches()]
        return Fidelity(self.network, feeds, first.name if has_classes else None)

    def analysis(self, samples: int, progress: Progress, augmented: bool = False) -> Analysis:
        """The analysis of this many samples, as far as there are that many and one pass can afford them.

        One of more samples serves as well. An `augmented` one makes up the number with jittered images.
        """
        affordable = min(PASS_MACS / max(1, self.facts.macs), PASS_BYTES / 4 / max(1, self.facts.peak_activations))
        samples = min(samples, max(FEWEST_IN_A_PASS, int(affordable)))
        selection, known = self.training[:samples], self._analyses.get(augmented)
        if known is None or known.samples < len(selection):
            feeds = [batch.feed for batch in selection.batches()]
            wanted = min(samples, COPIES_MACS / self.network.work(len(selection) // len(feeds)))
            times = max(1, min(int(wanted / len(selection)), MOST_COPIES)) if augmented and is_image(feeds[0]) else 1
            analysing = progress.part(0, 1, "Analysing the model")
            self._analyses[augmented] = Analysis(
                self.fidelity, with_copies(feeds, times), times * len(selection), analysing
            )
        return self._analyses[augmented]

    def validate(self, draft: Draft) -> Estimate:
        """What the draft loses on the validation samples, once exported."""
        return self.validation.estimate(to_onnx(self.network, draft)[0].SerializeToString())

    def checkpoint(self, recipe: Recipe) -> Path | None:
        """Where training for this recipe saves its state, if anywhere."""
        return self._checkpoints and self._checkpoints / f"{recipe.digest()}.npz"
