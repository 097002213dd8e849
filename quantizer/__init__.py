"""Turns a model and its data into variants that suit a processor. Only `Quantizer` loads torch.

A model becomes a `network`. A `study` joins it to its samples, its `calibration` and the measures of `accuracy`. One of
the `methods` makes a draft from that, in the shared `formats`, and `exports` writes it out.
"""

from typing import TYPE_CHECKING, Any

from ..schemas.variants import DoesNotFit
from .results import Quantized

if TYPE_CHECKING:
    from .quantizer import Quantizer

__all__ = ["DoesNotFit", "Quantized", "Quantizer"]


def __getattr__(name: str) -> Any:
    if name == "Quantizer":
        from .quantizer import Quantizer

        return Quantizer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
