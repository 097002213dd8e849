"""Seeded problems that are too large to search whole, with boards, switching, streams and feedback mixed in."""

from itertools import combinations
from random import Random

from tests.solver.systems import link, network, processor, sensor, system, variant


def medium(seed, networks=7, processors=4, periodic=None):
    random = Random(seed)
    periodic = random.random() < 0.7 if periodic is None else periodic
    names = ["host", *(f"p{index}" for index in range(1, processors))]

    def now_and_then(chance, **fields):
        return {name: value for name, value in fields.items() if random.random() < chance}

    hosts = [
        processor(name, random.uniform(1, 5), idle_power_w=random.uniform(0.1, 1), mass_g=random.randint(5, 50))
        | now_and_then(0.25, memory_mib=8, switch_ms=0.7, forwards=True)
        for name in names
    ]
    links = [link(name, "hub", random.choice([40, 100]), energy_nj_per_bit=random.uniform(0, 20)) for name in names]
    links += [
        link(*ends, 25, latency_ms=0.2, **now_and_then(0.4, sharing=random.choice(["one_channel", "unlimited"])))
        for ends in combinations(names, 2)
        if random.random() < 0.3
    ]
    modes = [{"id": "eco", "speed": {"p1": 0.6}, "draw": {"p1": 0.4}}, {"id": "full", "idle_power_w": 0.5}]
    board = {"id": "board", "parts": ["p1", "p2"], **now_and_then(0.5, modes=modes, slowdown=0.2, memory_mib=12)}
    rates_hz = [20, random.choice([20, 40])] if periodic else [None, None]
    sensors = [sensor(f"s{i}", rate_hz=rate, output_bytes=random.choice([2e3, 2e4])) for i, rate in enumerate(rates_hz)]
    sensors[0] |= now_and_then(0.2, streams=2)

    steps = []
    for index in range(networks):
        sources = [each["id"] for each in (*sensors, *steps)]
        inputs = random.sample(sources, random.choice([1, 1, 2]))
        inputs += [{"from": f"n{index}", "previous": True}] * (random.random() < 0.1)
        slow = {name: round(random.uniform(1, 36 * processors / networks / 2), 3) for name in names}
        quick = {name: ms * 0.7 for name, ms in slow.items()}
        variants = [variant(slow, "w8", accuracy=0.9, memory_mib=2), variant(quick, "w4", accuracy=0.85, memory_mib=3)]
        variants[0] |= now_and_then(0.2, occupancy_ms={"p1": slow["p1"] / 2})
        traits = now_and_then(0.4, deadline_ms=random.uniform(25, 70)) | now_and_then(0.08, spread=2, runs_per_frame=2)
        steps.append(network(f"n{index}", inputs=inputs, output_bytes=5000, variants=variants, **traits))
    energy = "power_w" if periodic else "energy_mj"
    objective = random.choice(
        [
            {energy: 1},
            {energy: 1, "mass_g": 0.02, "accuracy_loss": 2},
            {"latency_ms": 1},
            {"latency_ms": 0.1, energy: 1},
        ]
    )
    return system(hosts, steps, links, sensors, [{"id": "hub", "idle_power_w": 0.3}], [board], objective=objective)
