"""The proof: a best-first search over regions of the space, each bounded by ever more detailed relaxations.

A relaxation's best draft is handed to the list scheduler. If that does not settle the matter, the draft's placement
and its set of hosts are carved out as regions of their own. These are small, so they are quick to solve in detail, and
the plans found there make a tight cutoff for what is left.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from math import inf
from typing import Any

from .construction import realise
from .ledger import Ledger
from .model import PACKING, PRICING, SEQUENCING, THOROUGH, Detail, Frames, Model
from .plan import GAP, Draft
from .program import TooLarge
from .space import Space

FEW_PAIRS = 600  # of processors, over all streams: up to here, routing them all is cheap
MANY_PAIRS = 20_000  # and past here it is out of reach
LARGE_HEADROOMS = (0.15, 0.3)
FEW_TASKS = 40
ROUGH_GAP = 0.005
PATIENCE = 0.2  # of the time, for a first try at a model
PLACEMENT_S = 0.25
GROWTH = 3
HEADROOMS = (0.03, 0.1)
WIDEST = 256  # the most routes listed between two processors by each merit


class Extent(IntEnum):
    PLACEMENT = 0
    HOSTS = 1
    WHOLE = 2


@dataclass(eq=False)
class Region:
    """The mappings that put each task on one of its `places`, and are in no smaller or earlier region."""

    extent: Extent
    places: Mapping[str, set[str]]
    ladder: list[Detail]  # the models still to be solved; the last is exact
    bound: float
    timeouts: int = 0


class Prover:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.instance = ledger, ledger.instance
        self.patience_s = max(ledger.left_s, 0) * PATIENCE
        contested = self.instance.contested
        fed = [stream for stream in contested if stream.source in self.instance.feeds]
        self.rough, self.exact = Detail(Frames.NONE, fed), Detail.exact(self.instance)
        priced = self.instance.counted - {"latency_ms", "accuracy_loss"}
        fully = Detail(Frames.OPENING, contested, contested)
        self.timed = [Detail(Frames.OPENING, contested if priced else fed, fed)] * (len(fed) < len(contested))
        if self.instance.period_us:
            self.timed = self.timed or [fully]
            self.timed += [self.timed[0]._replace(headroom=share) for share in HEADROOMS if priced]
            # A model is solved again once its best placement has been carved out, and then gives the next best.
            self.timed += [fully] * 3
        self.timed.append(self.exact)
        everywhere = {name: set(hosts) for name, hosts in ledger.whole.hosts.items() if name in self.instance.tasks}
        self.regions = [Region(Extent.WHOLE, everywhere, self._untimed(ledger.whole) + self.timed, ledger.bound)]

    def advance(self) -> float:
        """Work until the search is over or a model times out. Gives the seconds that the model was allowed."""
        ledger = self.ledger
        while not ledger.over():
            if not (pending := [r for r in self.regions if r.ladder and r.bound < ledger.cutoff]):
                return inf
            region = min(pending, key=lambda r: (r.timeouts, r.bound, r.extent))
            seconds = (PLACEMENT_S if region.extent is Extent.PLACEMENT else self.patience_s) * GROWTH**region.timeouts
            finished = self._step(region, min(seconds, 0.8 * ledger.left_s + 0.05))
            ledger.prove(min(region.bound for region in self.regions))
            region.timeouts += not finished
            if not finished and region.extent is not Extent.PLACEMENT:
                return seconds
        return 0

    def _untimed(self, space: Space) -> list[Detail]:
        """The models worth solving before any schedule is."""
        if self.instance.price_per_us:
            return [self.rough] * (len(space.options) > FEW_TASKS)
        ends = {s: {host for reader in s.needs for host in space.hosts[reader]} for s in self.instance.contested}
        pairs = sum(len(space.hosts[stream.source]) * len(hosts) for stream, hosts in ends.items())
        cautious = [self.rough._replace(headroom=share) for share in LARGE_HEADROOMS if pairs > MANY_PAIRS]
        return [self.rough] * (pairs > FEW_PAIRS) + cautious + [Detail(Frames.NONE, self.instance.contested)] * 2

    def _step(self, region: Region, seconds: float) -> bool:
        """Solve a region's next model, and say whether that was done in time."""
        ledger, detail = self.ledger, region.ladder[0]
        space = ledger.space(None if region.extent is Extent.WHOLE else lambda o: o.processor in region.places[o.task])
        if space.empty:
            region.bound = max(region.bound, space.cutoff)
            return True
        try:
            model = Model(ledger, space, detail)
        except TooLarge:
            region.ladder = []
            return True
        for other in self.regions:
            if other is region:
                break
            model.assignment.leave(other.places)
        result = model.solve(
            seconds, self._style(region, detail), ROUGH_GAP if detail is self.rough or detail.headroom else GAP / 20
        )
        region.bound = max(region.bound, result.bound)
        ledger.offer(result.plan)
        if result.finished and model.exact and not result.draft:
            region.ladder = []
        if not model.exact:
            if result.finished or detail is self.rough or detail.headroom:
                region.ladder = region.ladder[1:]
            if result.draft:
                self._follow(region, detail, result.draft)
        elif result.draft and not result.plan:
            self._list_more_routes(region, space, seconds)
        return result.finished

    def _follow(self, region: Region, detail: Detail, draft: Draft) -> None:
        """Try to schedule a draft as it is, and carve out what lies around it."""
        instance = self.instance
        if detail is not self.rough or not self.ledger.best or len(instance.tasks) > FEW_TASKS:
            realise(self.ledger, draft, region.bound)
        if len(detail.routed) == len(instance.contested) or detail.frames is not Frames.NONE:
            placement = {name: {option.processor} for name, option in draft.options.items()}
            self._carve(Region(Extent.PLACEMENT, placement, [self.exact], region.bound))
        hosts = {option.processor for option in draft.options.values()} | {f.sensor.at for f in instance.feeds.values()}
        pricing = not (instance.price_per_us or self.ledger.first_found)
        if pricing and region.extent is Extent.WHOLE and len(hosts) < len(instance.processors):
            self._carve(Region(Extent.HOSTS, dict.fromkeys(instance.tasks, hosts), self.timed, region.bound))

    def _carve(self, region: Region) -> None:
        self.regions = sorted([*self.regions, region], key=lambda each: each.extent)

    def _list_more_routes(self, region: Region, space: Space, seconds: float) -> None:
        """The best schedule needs a route that is not listed. Make do without for now, and list more."""
        listed = Model(self.ledger, space, self.exact, stand_ins=False)
        self.ledger.offer(listed.solve(seconds, self._style(region, self.exact)).plan)
        if self.instance.topology.breadth < WIDEST:
            self.instance.widen()
        else:
            region.ladder = []

    def _style(self, region: Region, detail: Detail) -> dict[str, Any]:
        """A model that timed out is searched in another way the next time."""
        instance = self.instance
        if region.extent is Extent.PLACEMENT:
            return (PACKING, SEQUENCING | THOROUGH)[region.timeouts % 2]
        priced = instance.weights.keys() - {"latency_ms"} and not self.ledger.first_found
        style = PRICING if priced or detail.frames is Frames.NONE else SEQUENCING
        # The streams of a sensor are interchangeable, so looking for symmetry pays from the start.
        alike = len(instance.feeds) > len(instance.problem.application.sensors)
        return (style, style | THOROUGH, PACKING)[(region.timeouts + alike) % 3]
