"""Fallbacks: which failures to prepare for, their mappings, and hardware that survives them.

The names here need no solver. `planning.FallbackPlanner` and `survival.survive` do.
"""

from .cases import MOST_CASES, Case, foreseen
from .summary import caveats, on_board, report

__all__ = ["MOST_CASES", "Case", "caveats", "foreseen", "on_board", "report"]
