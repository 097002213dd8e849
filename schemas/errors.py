"""Validation errors in the user's terms: the place, the cause and the fix."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, TypeVar, cast, get_args
from unicodedata import normalize

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from .base import InputError

Model = TypeVar("Model", bound=BaseModel)
MOST_FAULTS = 10
MOST_CHOICES_LISTED = 12
MOST_CHARACTERS_QUOTED = 60

# What pydantic adds to a location to name a branch of a union, or a dictionary's key.
_NOT_A_FIELD = re.compile(r"<name>|<whole>|\[key\]|str|(constrained-|function-|literal\[|list\[).*")
_EXPECTED = {
    "model_type": "keys and values",
    "model_attributes_type": "keys and values",
    "dict_type": "keys and values",
    "list_type": "a list",
    "tuple_type": "a list",
    "float_parsing": "a plain number, with a decimal point and no unit (the key names the unit)",
    "string_pattern_mismatch": "an id without commas or control characters",
}


def suggest(given: str, choices: Collection[str]) -> str:
    """The fix for a name that is not among the choices."""
    by_lower_case = {normalize("NFKC", choice).lower(): choice for choice in choices}
    if close := get_close_matches(normalize("NFKC", given[:200]).lower(), by_lower_case, n=1):
        meant = by_lower_case[close[0]]
        looks_alike = meant != given and normalize("NFKC", meant) == normalize("NFKC", given)
        return (
            f"Did you mean '{meant}'?" + " It looks the same, but has other Unicode characters. Copy it." * looks_alike
        )
    rest = len(choices) - MOST_CHOICES_LISTED
    listed = ", ".join(list(choices)[:MOST_CHOICES_LISTED]) + (f", and {rest} more" if rest > 0 else "")
    return f"Use one of: {listed}." if choices else "Add it, or remove this mention."


def validated(model: type[Model], data: Any) -> Model:
    """The data as that document. Raises an InputError for its first fault, with the next few as its `others`."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first, *others = _faults(model, data, error.errors(include_url=False))
        raise InputError(first.place, first.message, others) from None


@contextmanager
def within(place: str, instead_of: str = "") -> Iterator[None]:
    """Tells errors inside from further out: their places start with `place` instead of `instead_of`."""
    try:
        yield
    except InputError as error:
        rest = error.place.removeprefix(instead_of).removeprefix(".")
        raise InputError(".".join(filter(None, (place, rest))), error.message) from error


def place_of(steps: Sequence[str | int]) -> str:
    """A path as users read it: `application.networks[2].id`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).removeprefix(".")


def _faults(model: type[BaseModel], data: Any, details: list[ErrorDetails]) -> list[InputError]:
    """One for each place, in the order of the text."""
    # A misspelt key also leaves a required one missing, and is the better one to name.
    misspelt_in = {detail["loc"][:-1] for detail in details if detail["type"] == "extra_forbidden"}
    by_place: dict[tuple[str | int, ...], ErrorDetails] = {}
    for detail in details:
        if len(by_place) < MOST_FAULTS and not (detail["type"] == "missing" and detail["loc"][:-1] in misspelt_in):
            steps = (step for step in detail["loc"] if isinstance(step, int) or not _NOT_A_FIELD.fullmatch(step))
            by_place.setdefault(tuple(steps), detail)
    in_order = sorted(by_place, key=lambda steps: list(_positions(data, steps)))
    return [InputError(place_of(steps), _explain(model, steps, by_place[steps])) for steps in in_order]


def _positions(data: Any, steps: Sequence[str | int]) -> Iterator[int]:
    for step in steps:
        if isinstance(data, dict) and step in data:
            yield list(data).index(step)
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            yield step
        else:
            return
        data = cast(Any, data)[step]


def _explain(model: type[BaseModel], steps: Sequence[str | int], detail: ErrorDetails) -> str:
    kind, given = detail["type"], repr(detail["input"])
    if len(given) > MOST_CHARACTERS_QUOTED:
        given = given[:MOST_CHARACTERS_QUOTED] + "..."
    if kind == "extra_forbidden":
        return f"there is no such key here. {suggest(str(steps[-1]), _keys_at(model, steps[:-1]))}"
    if kind == "missing":
        return "this is required. Add it."
    if kind == "value_error":
        return detail["msg"].removeprefix("Value error, ") + "."
    if detail["input"] is None:
        return "this is empty. Give it a value, or remove it."
    if kind in _EXPECTED:
        return f"{given} does not fit. Write {_EXPECTED[kind]}."
    return f"{given} does not fit. {detail['msg'].replace('Input should', 'It must')}."


def _keys_at(model: type[BaseModel], steps: Sequence[str | int]) -> list[str]:
    for step in steps:
        if field := model.model_fields.get(str(step)):
            model = next(_models_in(field.annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)
