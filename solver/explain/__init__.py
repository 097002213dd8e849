"""Explanations: why there is no mapping, how tight one is, and what else would fit."""

from .comparisons import savings, why_not
from .conflicts import conflict
from .headroom import highest_rate, most_streams
from .insights import insight
from .pareto import frontier

__all__ = ["conflict", "frontier", "highest_rate", "insight", "most_streams", "savings", "why_not"]
