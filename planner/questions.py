"""What else may be asked of a stored problem."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event

from ..schemas import Answer, Fallback, Problem, Total
from ..schemas.explanations import Conflict
from ..schemas.reports import Comparison, Frontier, Headroom, ResilienceReport
from ..solver import explain, resilience
from .floors import Floors


@dataclass(frozen=True)
class Questions:
    """Each answer but `resilience` takes further solves, within the problem's `time_limit_s` in all."""

    problem: Problem
    _floors: Floors
    _answer: Callable[[], Answer]
    _fallbacks: Callable[[], list[Fallback]]
    _stop: Event | None = None

    def why_not(self, network: str, processor: str) -> Comparison:
        """What it would cost to put that network on that processor, or what forbids it."""
        comparison = explain.why_not(self.problem, self._answer(), network, processor, stop=self._stop)
        retold = self._floors.conflict(Conflict(reasons=comparison.reasons, fixes=comparison.fixes))
        message = " ".join([comparison.message, *retold.notes])
        return comparison.but(message=message, reasons=retold.reasons, fixes=retold.fixes)

    def savings(self) -> Comparison:
        """What the best placement would save over the pinned one."""
        return explain.savings(self.problem, self._answer(), stop=self._stop)

    def highest_rate(self, sensor: str | None = None) -> Headroom:
        """The highest frame rate that the system can hold, for one sensor or for all together."""
        return explain.highest_rate(self.problem, sensor, stop=self._stop)

    def most_streams(self, sensor: str | None = None) -> Headroom:
        """How many streams of a sensor the system can hold."""
        return explain.most_streams(self.problem, sensor, stop=self._stop)

    def frontier(self, axes: tuple[Total, Total], most_points: int = 20) -> Frontier:
        """The mappings that no other beats in both totals."""
        return explain.frontier(self.problem, axes, most_points=most_points, stop=self._stop)

    def resilience(self) -> ResilienceReport:
        """The single points of failure, and what each stored failure costs."""
        return resilience.report(self.problem, self._answer(), self._fallbacks())
