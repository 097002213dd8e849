"""Samples as batches of the size and shape that a model takes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ..samples import Samples
from ..schemas.models import ModelFacts

MOST_PER_BATCH = 32
ACTIVATIONS_PER_BATCH = 2**23


@dataclass(frozen=True)
class Batch:
    arrays: dict[str, np.ndarray]
    indices: np.ndarray
    """Which samples it holds. For a model of fixed batch size, the arrays may go on with repeats of them."""
    labels: np.ndarray | None

    @property
    def feed(self) -> dict[str, Tensor]:
        return {name: torch.tensor(values) for name, values in self.arrays.items()}


@dataclass(frozen=True)
class Selection:
    """Some of a data set's samples, in some order. They are read only as they are needed."""

    samples: Samples
    indices: np.ndarray
    facts: ModelFacts

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, which: slice | np.ndarray) -> Self:
        return replace(self, indices=self.indices[which])

    @property
    def labels(self) -> np.ndarray | None:
        return None if self.samples.labels is None else self.samples.labels[self.indices]

    def shuffled(self, seed: int) -> Self:
        return self[np.random.default_rng(seed).permutation(len(self))]

    def for_step(self, step: int, size: int) -> Self:
        """The `size` samples for one step of training. Each epoch takes them all, in an order of its own."""
        epoch, place = divmod(step, max(1, len(self) // size))
        return self.shuffled(epoch)[place * size : (place + 1) * size]

    def batches(self, most: int = MOST_PER_BATCH) -> Iterator[Batch]:
        facts = self.facts
        size = facts.batch_size or max(1, min(most, ACTIVATIONS_PER_BATCH // max(1, facts.peak_activations)))
        for start in range(0, len(self), size):
            part = self[start : start + size]
            taken = self.samples.take(np.resize(part.indices, facts.batch_size or len(part)))
            arrays = {i.name: taken[i.name] if i.batched else taken[i.name][0, ...] for i in facts.inputs}
            yield Batch(arrays, part.indices, part.labels)
