"""The checker: whether a mapping obeys docs/rules.md, and its totals. It shares no logic with the solver."""

from .checker import check, enforce, totals_of
from .fallbacks import check_fallback
from .layout import Layout, Violation

__all__ = ["Layout", "Violation", "check", "check_fallback", "enforce", "totals_of"]
