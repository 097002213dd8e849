"""Frame rates: the ones asked for, and the common period that they are planned in."""

from collections.abc import Collection
from fractions import Fraction
from graphlib import TopologicalSorter
from math import ceil, floor, gcd, lcm

from .application import Application, Network

MOST_FRAMES_PER_PERIOD = 600  # of the fastest stream; past it, rates are rounded up to a shorter period
NEGLIGIBLE_EXCESS = Fraction(1, 200)


def in_order(application: Application) -> list[Network]:
    """The networks, each after those whose current frame it reads."""
    networks = {network.id: network for network in application.networks}
    graph = {n.id: [i.source for i in n.inputs if not i.previous] for n in application.networks}
    return [networks[name] for name in TopologicalSorter(graph).static_order() if name in networks]


def asked_rates_hz(application: Application) -> dict[str, Fraction]:
    """By sensor and network. Empty for a single frame."""
    rates = {s.id: exact(s.rate_hz) for s in application.sensors if s.rate_hz}
    for network in in_order(application) if rates else ():
        slowest = min(rates[i.source] for i in network.inputs if not i.previous)
        rates[network.id] = exact(network.rate_hz) if network.rate_hz else slowest
    return rates


def exact(rate_hz: float) -> Fraction:
    """The fraction that a rate stands for: 29.97 is 2997/100, and 30/7 survives being stored as a float."""
    return Fraction(rate_hz).limit_denominator(10**6)


def common_period_s(rates_hz: Collection[Fraction]) -> Fraction:
    return Fraction(lcm(*(r.denominator for r in rates_hz)), gcd(*(r.numerator for r in rates_hz)))


def planning_period_s(rates_hz: Collection[Fraction]) -> Fraction:
    """The common period or, if that is too long, the shortest one that speeds the rates up about the least."""
    fastest = max(rates_hz)
    if (common := common_period_s(rates_hz)) * fastest <= MOST_FRAMES_PER_PERIOD:
        return common
    anchors = {fastest, *sorted(rates_hz)[:8]}
    periods = {frames / r for r in anchors for frames in range(1, floor(MOST_FRAMES_PER_PERIOD * r / fastest) + 1)}
    excess = {period: max(ceil(r * period) / (r * period) for r in rates_hz) for period in periods}
    tolerated = min(excess.values()) + NEGLIGIBLE_EXCESS
    return min(period for period in periods if excess[period] <= tolerated)
