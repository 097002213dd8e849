"""Which models a region goes through, from the roughest to the exact one."""

from .cpsat.model import Detail, Frames
from .instance import Instance
from .space import Space

FEW_PAIRS = 600  # of processors, over all streams: up to here, routing every stream is cheap
FEW_TASKS = 40  # up to here, the loads alone say little about latency
ROUGH_GAP = 0.005


def untimed(space: Space) -> list[Detail]:
    """The models worth solving before any schedule is. A repeat gives the next best, once the best is carved out."""
    instance = space.instance
    rough = Detail(Frames.NONE, instance.fed, gap=ROUGH_GAP)
    if instance.price_per_us:
        return [rough] if len(space.options) > FEW_TASKS else []
    ends = {s: {host for reader in s.needs for host in space.hosts[reader]} for s in instance.contested}
    pairs = sum(len(space.hosts[stream.source]) * len(hosts) for stream, hosts in ends.items())
    return [rough] * (pairs > FEW_PAIRS) + [Detail(Frames.NONE, instance.contested)] * 2


def timed(instance: Instance) -> list[Detail]:
    """The sensors' streams queue first: they are large and have one source, so they tell the most for the least."""
    contested, priced = instance.contested, instance.counted - {"latency_ms", "accuracy_loss"}
    first = Detail(Frames.OPENING, contested if priced else instance.fed, instance.fed)
    if not instance.period_us:
        return [first] * (instance.fed != contested) + [Detail.exact(instance)]
    cautious = [first._replace(headroom=share, gap=ROUGH_GAP) for share in (0.03, 0.1) if priced]
    return [first, *cautious, *[Detail(Frames.OPENING, contested, contested)] * 3, Detail.exact(instance)]
