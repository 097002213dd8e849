"""The answer: a mapping, what is proved about it, and its fallbacks."""

from typing import Any, Literal

from .base import Document
from .latency import Basis
from .problem import Total

Status = Literal["optimal", "feasible", "infeasible", "unknown", "queued", "running", "failed"]


class Placement(Document):
    """Where and how one network runs."""

    variant: str
    processor: str
    precision: str
    latency_ms: float = 0
    """The planned time of one frame there."""
    basis: Basis = "measured"
    """Whether that latency is measured, or estimated from a fit or a datasheet."""
    accuracy: float | None = None
    """The accuracy on which the choice rests. For a variant made from a model it is a validation score."""
    test_accuracy: float | None = None
    """For a variant made from a model, its score on samples that neither trained nor chose it."""


class Run(Document):
    """One frame of one network."""

    network: str
    frame: int
    start_ms: float
    end_ms: float


class Transfer(Document):
    """One frame of an output on its way to another processor."""

    source: str
    reader: str | None = None
    """Set when the transfer serves this reader alone."""
    frame: int
    to: str
    route: list[str]
    start_ms: float
    end_ms: float = 0
    """When it arrives."""


class Schedule(Document):
    """One common period, which repeats for ever, or a single frame."""

    period_ms: float | None = None
    runs: list[Run] = []
    transfers: list[Transfer] = []


class Mapping(Document):
    """What one solve found."""

    status: Status
    objective: float | None = None
    bound: float | None = None
    """No mapping has a lower objective."""
    totals: dict[Total, float] = {}
    placements: dict[str, Placement] = {}
    modes: dict[str, str] = {}
    """By board in use, its power mode."""
    parts: list[str] = []
    """The parts in use."""
    schedule: Schedule = Schedule()

    @property
    def found(self) -> bool:
        return self.status in ("optimal", "feasible")

    @property
    def proved(self) -> bool:
        return self.status in ("optimal", "infeasible")


class Fallback(Mapping):
    """The mapping for a failure or a scenario."""

    down: list[str] = []
    scenarios: list[str] = []
    precomputed: bool = True
    """False if it was not foreseen, and was solved when asked for."""
    moved: list[str] = []
    given_up: list[str] = []
    """Networks that stop, and sensors that are lost."""
    reduced: list[str] = []
    """Networks that run below their asked rate or accuracy."""
    rates_hz: dict[str, float] = {}
    """The rates of the networks that were slowed."""


class Reason(Document):
    """One of a set of requirements that conflict."""

    path: str
    """A JSON Pointer into the problem."""
    message: str


class Fix(Document):
    """A change that makes the problem feasible."""

    path: str
    value: Any


class FallbackProgress(Document):
    """How many fallbacks are stored, infeasible ones included."""

    ready: int = 0
    total: int = 0


class OnBoard(Document):
    """All the parts that the mapping and its fallbacks use: a spare is carried even while idle."""

    parts: list[str]
    mass_g: float
    volume_cm3: float
    cost: float
    over_limit: list[Total] = []


class Answer(Mapping):
    """A stored problem's mapping, as it stands."""

    id: str
    job: str | None = None
    """The job that it waits on."""
    error: str | None = None
    """Why that job failed."""
    fallbacks: FallbackProgress = FallbackProgress()
    on_board: OnBoard | None = None
    reasons: list[Reason] = []
    fixes: list[Fix] = []
    incomplete: dict[Total, list[str]] = {}
    """Totals that lack a figure, with the figures that they lack."""
    notes: list[str] = []
