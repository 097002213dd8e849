"""Telling the caller how far a job has come."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Progress:
    """One stretch of a job. Called with the share of that stretch that is done; the listener may raise to cancel."""

    listener: Callable[[float, str], None] | None = None
    activity: str = ""
    start: float = 0
    end: float = 1

    def __call__(self, done: float) -> None:
        if self.listener:
            self.listener(self._overall(done), self.activity)

    def part(self, start: float, end: float, activity: str = "") -> Self:
        return replace(self, activity=activity or self.activity, start=self._overall(start), end=self._overall(end))

    def _overall(self, done: float) -> float:
        return self.start + done * (self.end - self.start)
