"""From a problem that names models to one in which every network lists variants with their latencies."""

from collections import Counter
from functools import cache, partial
from math import inf

from ..hw_profiles import with_latencies
from ..schemas import InputError, Network, Problem, Processor, Variant
from ..schemas.errors import within
from ..schemas.models import ModelFacts
from ..schemas.rates import asked_rates_hz
from ..schemas.stored import StoredVariant
from ..schemas.variants import VariantReport
from .ladder import Ladder, suits
from .progress import Progress, part_of
from .rooms import AMPLE, Rooms
from .store import Store
from .variants import as_it_is, from_stored
from .workshop import NotYetMade, Workshop

MS_PER_S = 1000


def resolve(problem: Problem, store: Store, progress: Progress | None = None) -> Problem:
    """Without `progress` nothing is trained, and NotYetMade is raised if the stored variants do not suffice."""
    if not any(network.models for network in problem.application.networks):
        return with_latencies(problem)
    resolver = _Resolver(problem, store, progress)
    try:
        networks = resolver.timed(to_cut={n.id for n in problem.application.networks if (n.pieces or 1) > 1})
        to_cut = {network.id for network in networks if resolver.needs_cutting(network)}
        if to_cut:
            networks = resolver.in_pieces(resolver.timed(to_cut), to_cut)
    except NotYetMade:
        resolver.check_samples()  # Now, while the user is still there to be told.
        raise
    return _with_networks(problem, networks).but(timings=[])


def stored_variants(problem: Problem) -> list[str]:
    """The ids of the stored variants that a resolved problem uses."""
    return [v.id for network in problem.application.networks if network.dataset for v in network.variants]


def _with_networks(problem: Problem, networks: list[Network]) -> Problem:
    return problem.but(application=problem.application.but(networks=networks))


class _Resolver:
    def __init__(self, problem: Problem, store: Store, progress: Progress | None) -> None:
        self._problem, self._store, self._progress = problem, store, progress
        self._networks, self._processors = problem.application.networks, problem.hardware.processors
        self._facts = {model: store.models.get(model).facts for n in self._networks for model in n.models}
        self._rooms = Rooms(problem, self._facts)
        self._workshop = cache(partial(Workshop, store))
        self._reports: dict[str, VariantReport] = {}

    def timed(self, to_cut: set[str]) -> list[Network]:
        """Every network with its variants and their latencies. Those to be cut need fit no processor whole."""
        networks = list(self._networks)
        modelled = [index for index, network in enumerate(networks) if network.models]
        for done, index in enumerate(modelled):
            progress = self._progress and part_of(self._progress, done, len(modelled), networks[index].id)
            with within(f"application.networks[{index}]"):
                networks[index] = self._with_variants(networks[index], networks[index].id in to_cut, progress)
        return [
            self._where_suited(n) for n in with_latencies(_with_networks(self._problem, networks)).application.networks
        ]

    def needs_cutting(self, network: Network) -> bool:
        """If the user asks for it, or no processor can hold an accurate variant and keep up with its frames."""
        tied = any(network.id in (n.shares, n.same_variant_as) for n in self._networks)
        if network.pieces or len(network.models) != 1 or network.shares or network.same_variant_as or tied:
            return (network.pieces or 1) > 1
        rate_hz = asked_rates_hz(self._problem.application).get(network.id)
        most_ms = MS_PER_S * network.spread / network.runs_per_frame / rate_hz if rate_hz else inf
        able = [
            (variant.occupancy_ms.get(p.id, variant.latency_ms[p.id]) <= most_ms and self._rooms.holds(p, variant))
            for variant in network.variants
            for p in self._processors
            if variant.score >= network.min_accuracy and p.id in variant.latency_ms and _allowed(p, network)
        ]
        hosts = [p for p in self._processors if _allowed(p, network)]
        return not any(able) and len(hosts) > 1 and network.id not in self._problem.pinned

    def in_pieces(self, networks: list[Network], to_cut: set[str]) -> list[Network]:
        """The user's networks keep their places in the list, so that paths into it stay true."""
        if self._progress is None:
            raise NotYetMade  # Cutting runs the model, which is a job's work.
        from .pieces import in_pieces

        chains = [in_pieces(n, self._store, self._problem.hardware) if n.id in to_cut else [n] for n in networks]
        networks = [*(chain[-1] for chain in chains), *(piece for chain in chains for piece in chain[:-1])]
        for name, uses in Counter(part.id for part in (*networks, *self._problem.application.sensors)).items():
            if uses > 1:
                raise InputError("application", f"'{name}' is also the name of a piece of a model. Rename it.")
        return networks

    def check_samples(self) -> None:
        for index, network in enumerate(self._networks):
            with within(f"application.networks[{index}]"):
                for model in network.models if network.dataset else ():
                    self._workshop(model, network.dataset, network.preprocessing).check_samples()

    def _with_variants(self, network: Network, to_cut: bool, progress: Progress | None) -> Network:
        facts = {model: self._facts[model] for model in network.models}
        if to_cut:  # Each piece is matched to the processors' operators on its own.
            facts = {model: each.but(operators=()) for model, each in facts.items()}
        if network.dataset is None:
            variants, floor = [as_it_is(self._store.models.get(model), facts[model]) for model in facts], 0.0
            output_bytes = max(each.output_bytes for each in facts.values())
        else:
            made = {v.id: v for model in facts for v in self._made(network, model, facts[model], to_cut, progress)}
            reports = {variant.id: variant.report for variant in made.values()}
            self._reports |= reports
            variants = [from_stored(variant, facts[variant.model]) for variant in made.values()]
            # Among alternative models, the floor is the least accurate one's: listing a model accepts its accuracy.
            floor = min((report.float_accuracy for report in reports.values()), default=0) - network.max_accuracy_drop
            output_bytes = max((report.output_bytes for report in reports.values()), default=0)
        return network.but(
            variants=variants,
            min_accuracy=max(network.min_accuracy, floor),
            output_bytes=network.output_bytes or output_bytes * network.runs_per_frame,
        )

    def _made(
        self, network: Network, model: str, facts: ModelFacts, to_cut: bool, progress: Progress | None
    ) -> list[StoredVariant]:
        workshop = self._workshop(model, network.dataset, network.preprocessing)
        able = (p for p in self._processors if set(p.unsupported_operators).isdisjoint(facts.operators))
        hosts = [processor for processor in able if _allowed(processor, network)]
        pin = self._problem.pinned.get(network.id)
        made = [variant for variant in workshop.stored if pin and variant.id == pin.variant]
        for index, host in enumerate(hosts):
            ladder = Ladder(network, workshop, progress and part_of(progress, index, len(hosts), f"for {host.id}"))
            room_at = (lambda _bits: AMPLE) if to_cut else partial(self._rooms.of, network, facts, host)
            made += ladder.for_processor(host, room_at)
        return made

    def _where_suited(self, network: Network) -> Network:
        """The network, with each variant barred from the processors whose limits on widths it does not meet."""

        def barred(variant: Variant) -> Variant:
            suited = {p.id for p in self._processors if suits(self._reports[variant.id], p)}
            return variant.but(latency_ms={p: ms for p, ms in variant.latency_ms.items() if p in suited})

        return network.but(variants=[barred(v) for v in network.variants]) if network.dataset else network


def _allowed(processor: Processor, network: Network) -> bool:
    return network.processors is None or processor.id in network.processors
