"""All that can be reached from somewhere, one step at a time."""

from collections.abc import Callable, Iterable


def reached(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    """The starts, their neighbours, and so on."""
    found, pending = set(), list(starts)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += neighbours(name)
    return found
