"""The Python API: variants, latencies, a mapping, its fallbacks and their bundle, and the store that keeps them."""

from .planner import Planner

__all__ = ["Planner"]
