"""How much accuracy a classifier's variant will lose on new samples, judged from a few that may not be new."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
import torch

Z_TWO_SIDED, Z_ONE_SIDED = 1.96, 1.645  # For 95%.
Z_REFUTES = 3
UNSEEN_LOSS = 0.25  # One imagined sample with this loss keeps a small, flawless validation set from seeming certain.
TEMPERATURES = np.geomspace(0.1, 10, 41)
# On new samples, four classifiers of images and sound lost about 0.5 times their noise ratio, and at most about 1.5.
USUAL_LOSS_RATE, FURTHER_LOSS_RATE = 0.5, 1.0
TELLING_ERRORS = 10  # With this many float errors, the validation samples say as much about near ties as that does.


@dataclass(frozen=True)
class Estimate:
    """How much accuracy a variant loses."""

    float_accuracy: float
    drop: float
    margin: float

    @property
    def accuracy(self) -> float:
        return float(np.clip(self.float_accuracy - self.drop, 0, 1))

    def keeps(self, max_drop: float) -> bool:
        return self.drop + self.margin <= max_drop


def standard_error(values: np.ndarray, unseen: float = 0) -> float:
    return sqrt(values.var() * len(values) + unseen**2) / len(values)


def counted_drop(drops: np.ndarray) -> tuple[float, float]:
    """The mean of the samples' own drops, and its margin."""
    return float(drops.mean()), Z_ONE_SIDED * standard_error(drops, UNSEEN_LOSS)


class Classifier:
    """The float model's class scores on the validation samples, as (samples, labelled places, classes)."""

    def __init__(self, scores: np.ndarray, accuracy: float) -> None:
        self._floor = scores[scores > 0].min() if are_probabilities(scores) else None
        self._errors = (1 - accuracy) * scores[..., 0].size
        logits = torch.from_numpy(self._logits(scores))
        temperature = min(TEMPERATURES, key=lambda t: abs((logits / t).softmax(-1).amax(-1).mean() - accuracy))
        self._beliefs = (logits / temperature).softmax(-1).numpy()  # As sure as the model is right.
        self._rivals = logits.topk(2).indices.numpy()
        self._leads = self._lead(scores)

    def drop(self, scores: np.ndarray, counted: np.ndarray) -> tuple[float, float]:
        """The drop and its margin, for a variant with these scores, and these drops by the labels.

        Counting is noisy, since most changed answers are near ties, won and lost by luck. So each is charged the gap
        between the float model's probabilities for the two classes, unless the labels refute that. Samples that the
        float model was trained on have too few near ties, so with few errors it leans on what noise usually costs.
        """
        chosen = np.take_along_axis(self._beliefs, scores.argmax(-1)[..., None], -1)[..., 0]
        regrets = (self._beliefs.max(-1) - chosen).mean(1)
        doubt = Z_REFUTES * standard_error(counted, 1)
        if counted.mean() < regrets.mean() - doubt:
            return counted_drop(counted)
        drop, margin = counted_drop(counted if counted.mean() > regrets.mean() + doubt else regrets)
        noise = self._noise_ratio(scores)
        ignorance = TELLING_ERRORS / (TELLING_ERRORS + self._errors)
        hidden = max(0, USUAL_LOSS_RATE * noise - drop)
        return drop + ignorance * hidden, margin + ignorance * FURTHER_LOSS_RATE * noise

    def _noise_ratio(self, scores: np.ndarray) -> float:
        """The share of the variant's leads that no multiple of the float model's leads explains, in the square."""
        leads = self._lead(scores)
        product = np.square(leads).sum() * np.square(self._leads).sum()
        return float(max(0, 1 - (leads * self._leads).sum() ** 2 / product)) if product else 0

    def _lead(self, scores: np.ndarray) -> np.ndarray:
        """By how much the float model's first choice leads its second."""
        pair = np.take_along_axis(self._logits(scores), self._rivals, -1).astype(np.float64)
        return pair[..., 0] - pair[..., 1]

    def _logits(self, scores: np.ndarray) -> np.ndarray:
        scores = np.nan_to_num(scores.astype(np.float32))
        return scores if self._floor is None else np.log(scores.clip(min=self._floor))


def are_probabilities(scores: np.ndarray) -> bool:
    return bool(scores.min() >= 0 and np.allclose(scores.sum(-1), 1, atol=0.05))
