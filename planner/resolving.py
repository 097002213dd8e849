"""From a problem that names models to one in which every network lists variants with their latencies."""

from functools import cache, partial

from ..hw_profiles import with_latencies
from ..schemas import Network, Problem, Processor, Variant
from ..schemas.errors import within
from ..schemas.models import ModelFacts
from ..schemas.precision import exact_bits
from ..schemas.stored import StoredVariant
from ..schemas.variants import VariantReport
from .ladder import FLOAT_BITS, Ladder, suits
from .progress import Progress, part_of
from .rooms import KIB_PER_MIB, Footprint, Rooms
from .store import Store
from .workshop import NotYetMade, Workshop


def resolve(problem: Problem, store: Store, progress: Progress | None = None) -> Problem:
    """Without `progress` nothing is trained, and NotYetMade is raised if the stored variants do not suffice."""
    networks = problem.application.networks
    if not any(network.models for network in networks):
        return with_latencies(problem)
    resolver, modelled = _Resolver(problem, store), [network for network in networks if network.models]
    made, waiting = {}, False
    for index, network in enumerate(modelled):
        with within(f"application.networks[{networks.index(network)}]"):
            try:
                made[network.id] = resolver.with_variants(
                    network, progress and part_of(progress, index, len(modelled), network.id)
                )
            except NotYetMade:
                resolver.check_samples(network)  # Now, while the user is still there to be told.
                waiting = True
    if waiting:
        raise NotYetMade
    timed = with_latencies(_with_networks(problem, [made.get(network.id, network) for network in networks]))
    return _with_networks(timed, [resolver.where_suited(network) for network in timed.application.networks])


def stored_variants(problem: Problem) -> list[str]:
    """The ids of the stored variants that a resolved problem uses."""
    return [v.id for network in problem.application.networks if network.dataset for v in network.variants]


def _with_networks(problem: Problem, networks: list[Network]) -> Problem:
    return problem.but(application=problem.application.but(networks=networks))


class _Resolver:
    def __init__(self, problem: Problem, store: Store) -> None:
        self._problem = problem
        self._facts = {m: store.models.get(m).facts for n in problem.application.networks for m in n.models}
        self._rooms = Rooms(problem, self._facts)
        self._workshop = cache(partial(Workshop, store))
        self._reports: dict[str, VariantReport] = {}

    def with_variants(self, network: Network, progress: Progress | None) -> Network:
        if network.dataset is None:
            variants = [_as_it_is(model, self._facts[model]) for model in network.models]
            output_bytes = max(self._facts[model].output_bytes for model in network.models)
            return network.but(variants=variants, output_bytes=network.output_bytes or output_bytes)
        made = {v.id: v for model in network.models for v in self._variants(network, model, progress)}
        reports = [variant.report for variant in made.values()]
        self._reports |= {variant.id: variant.report for variant in made.values()}
        # Among alternative models, the floor is the least accurate one's: listing a model accepts its accuracy.
        floor = min((report.float_accuracy for report in reports), default=0) - network.max_accuracy_drop
        return network.but(
            variants=[_from_report(variant, self._facts[variant.model]) for variant in made.values()],
            min_accuracy=max(network.min_accuracy, floor),
            output_bytes=network.output_bytes or max((report.output_bytes for report in reports), default=0),
        )

    def check_samples(self, network: Network) -> None:
        for model in network.models:
            self._workshop(model, network.dataset, network.preprocessing).check_samples()

    def where_suited(self, network: Network) -> Network:
        """The network, with each variant barred from the processors whose limits on widths it does not meet."""
        if network.dataset is None:
            return network
        processors = self._problem.hardware.processors

        def barred(variant: Variant) -> Variant:
            suited = {p.id for p in processors if suits(self._reports[variant.id], p)}
            return variant.but(latency_ms={p: ms for p, ms in variant.latency_ms.items() if p in suited})

        return network.but(variants=[barred(variant) for variant in network.variants])

    def _variants(self, network: Network, model: str, progress: Progress | None) -> list[StoredVariant]:
        workshop, facts = self._workshop(model, network.dataset, network.preprocessing), self._facts[model]
        hosts = [p for p in self._problem.hardware.processors if _may_host(p, network, facts)]
        pin = self._problem.pinned.get(network.id)
        made = [variant for variant in workshop.stored if pin and variant.id == pin.variant]
        for index, host in enumerate(hosts):
            ladder = Ladder(network, workshop, progress and part_of(progress, index, len(hosts), f"for {host.id}"))
            made += ladder.for_processor(host, partial(self._rooms.of, network, facts, host))
        return made


def _may_host(processor: Processor, network: Network, facts: ModelFacts) -> bool:
    allowed = network.processors is None or processor.id in network.processors
    return allowed and set(processor.unsupported_operators).isdisjoint(facts.operators)


def _sized_like(facts: ModelFacts, variant_id: str, precision: str) -> Variant:
    return Variant(
        id=variant_id,
        precision=precision,
        macs=facts.macs,
        parameters=facts.parameters,
        operators=list(facts.operators),
        work=facts.work,
    )


def _as_it_is(model: str, facts: ModelFacts) -> Variant:
    """Without data no variant can be scored, so none is made."""
    size = Footprint.of(facts, FLOAT_BITS.get(facts.precision) or exact_bits(facts.precision))
    return _sized_like(facts, model, facts.precision).but(
        weight_kib=size.weights_kib, memory_mib=sum(size) / KIB_PER_MIB
    )


def _from_report(stored: StoredVariant, facts: ModelFacts) -> Variant:
    report = stored.report
    timed = [layer for layer in report.layers if layer.activation_bits and layer.macs]
    bit_macs = sum(layer.macs * (layer.activation_bits or 0) for layer in timed)
    return _sized_like(facts, stored.id, report.precision).but(
        macs=report.macs,
        work={} if report.macs != facts.macs else facts.work,  # The data may fix a length that the model leaves open.
        activation_bits=bit_macs / sum(layer.macs for layer in timed) if timed else None,
        accuracy=min(1.0, max(0.0, report.accuracy - report.drop_margin)),
        test_accuracy=report.test and report.test.accuracy,
        memory_mib=report.memory_mib,
        weight_kib=report.weight_kib,
    )
