"""Where a latency comes from: the user's timings, or a model fitted to measurements."""

from typing import Literal

from .base import Amount, Document, Id, Positive

Basis = Literal["measured", "fitted", "datasheet"]


class LatencyModel(Document):
    """An engine's median latency as a function of a model's size."""

    fixed_ms: Amount = 0
    ms_per_gmac: Amount = 0
    safe_factor: Positive = 1
    """What the median is multiplied by to cover 90% of measurements."""


class Timing(Document):
    """One of the user's own measurements."""

    network: Id
    processor: Id
    latency_ms: Amount
