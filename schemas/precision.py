"""Number formats by name, and which of them hold which."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, WithJsonSchema

# The widest integer that each floating-point format holds exactly.
SIGNIFICAND_BITS = {"fp16": 11, "fp32": 24, "fp64": 53}
PRECISIONS = (*(f"int{bits}" for bits in range(1, 33)), *SIGNIFICAND_BITS)


def _known(name: str) -> str:
    spelt = re.sub("^float", "fp", name.strip().lower())
    if spelt not in PRECISIONS:
        raise ValueError(f"'{name}' is not a precision; use int1 to int32, fp16, fp32 or fp64")
    return spelt


Precision = Annotated[str, AfterValidator(_known), WithJsonSchema({"type": "string", "enum": list(PRECISIONS)})]


def is_float(precision: str) -> bool:
    return precision in SIGNIFICAND_BITS


def exact_bits(precision: str) -> int:
    """The width of the widest integer that the precision holds exactly."""
    return SIGNIFICAND_BITS.get(precision) or int(precision.removeprefix("int"))


def stored_bits(precision: str) -> int:
    """The room that one number takes."""
    return int(precision.removeprefix("int").removeprefix("fp"))


def narrowest_holding(wanted: str, offered: Iterable[str]) -> str | None:
    """The precision at which a variant runs: the narrowest that holds it, integers before floats."""
    holding = [p for p in offered if exact_bits(p) >= exact_bits(wanted) and is_float(p) >= is_float(wanted)]
    return min(holding, key=lambda p: (is_float(p), exact_bits(p)), default=None)
