"""How long work says how far it has come."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share done, from 0 to 1, and what is going on. It may raise to cancel."""


def silent(_share: float, _message: str) -> None:
    pass


def part_of(progress: Progress, index: int, count: int, name: str) -> Progress:
    """The progress of one of `count` like steps."""
    return lambda share, message: progress((index + share) / count, f"{name}: {message}")
