"""The solver in process, on the referee's generated problems and on the public cases. Every answer is checked.

python benchmarks/solver.py SHARED mapping [--sizes 16x8,28x12] [--seeds 0-7] [--seconds 20] [--cache FILE]
python benchmarks/solver.py SHARED public  [--match dnn.] [--seconds 5]
python benchmarks/solver.py SHARED large   [--sizes 200x50] [--seeds 0-3] [--seconds 60]

Times are by the wall clock, so run it on a quiet machine. `mapping` runs the referee's plain model too.
"""

import argparse
import csv
import importlib
import json
import resource
import sys
from collections import defaultdict
from collections.abc import Iterator
from math import inf
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter

from fatbit.schemas import Mapping, Problem
from fatbit.solver import solve

TOLERANCE = 1e-3
SECONDS = {"mapping": 20, "public": 5, "large": 60}
SIZES = {"mapping": "16x8,28x12", "large": "200x50"}
SEEDS = {"mapping": "0-7", "large": "0-3"}


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def heading(*cells: str) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")


def timed(document: dict, seconds: float, first_found: bool = False) -> tuple[Mapping, float]:
    began = perf_counter()
    mapping = solve(Problem.model_validate(document), time_limit_s=seconds, first_found=first_found)
    spent_s = perf_counter() - began
    if mapping.found:
        importlib.import_module("check").check(document, mapping.model_dump())
    return mapping, spent_s


def value(mapping: Mapping) -> float:
    return inf if mapping.objective is None else mapping.objective


def generated(options: argparse.Namespace) -> Iterator[tuple[str, int, dict]]:
    first, last = map(int, (options.seeds or SEEDS[options.event]).split("-"))
    for size in (options.sizes or SIZES[options.event]).split(","):
        for seed in range(first, last + 1):
            yield size, seed, importlib.import_module("generate").problem(seed, *map(int, size.split("x")))


def plain(document: dict, seconds: float) -> dict:
    began = perf_counter()
    answer = importlib.import_module("plain").Plain(document).solve(seconds)
    return {"status": answer["status"], "objective": answer.get("objective"), "seconds": perf_counter() - began}


def mapping(options: argparse.Namespace) -> None:
    cache = json.loads(options.cache.read_text()) if options.cache and options.cache.exists() else {}
    results = defaultdict(list)
    heading("Problem", "Plain", "Objective", "s", "fatbit", "Objective", "s")
    for size, seed, document in generated(options):
        if (key := f"{size} seed {seed} in {options.seconds:g} s") not in cache:
            cache[key] = plain(document, options.seconds)
            if options.cache:
                options.cache.write_text(json.dumps(cache))
        rival, (ours, spent_s) = cache[key], timed(document, options.seconds)
        row(f"{size} seed {seed}", *rival.values(), ours.status, ours.objective, spent_s)
        worse = value(ours) > (rival["objective"] or inf) * (1 + TOLERANCE)
        result = rival["seconds"] / spent_s, ours.proved, rival["status"] in ("optimal", "infeasible"), worse
        results[size].append(result)
        results["All"].append(result)
    print()
    heading("Size", "Cases", "Speed-up", "Proved", "Proved by plain", "Worse than plain")
    for size in sorted(results):
        ratios, *counts = zip(*results[size], strict=True)
        row(size, len(ratios), geometric_mean(ratios), *map(sum, counts))


def public(options: argparse.Namespace) -> None:
    folder, results = options.shared / "cases" / "public", []
    heading("Case short of its best known value", "Best known, ms", "fatbit, ms")
    for case in csv.DictReader((folder / "reference.csv").read_text().splitlines()):
        if options.match in case["case"]:
            ours, spent_s = timed(json.loads((folder / f"{case['case']}.json").read_text()), options.seconds)
            ratio = value(ours) / float(case["best_known_ms"])
            behind = value(ours) > float(case["best_heuristic_ms"] or inf) * (1 + TOLERANCE)
            results.append((spent_s, ratio <= 1 + TOLERANCE, ratio < 1 - TOLERANCE, ours.proved, behind))
            if ratio > 1 + TOLERANCE:
                row(case["case"], case["best_known_ms"], str(ours.objective))
    print()
    heading("Cases", "Best known value", "Better still", "Proved", "Behind the list heuristics", "Longest, s")
    times_s, *counts = zip(*results, strict=True)
    row(len(results), *map(sum, counts), max(times_s))


def large(options: argparse.Namespace) -> None:
    heading("Problem", "Minimises", "First mapping, s", "Objective", "Bound", "Above the bound", "s", "Peak, MiB")
    for size, seed, document in generated(options):
        first, first_s = timed(document, options.seconds, first_found=True)
        ours, spent_s = timed(document, options.seconds)
        above = f"{value(ours) / ours.bound - 1:.0%}" if ours.found and ours.bound else ours.status
        peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        aims, first_s = ", ".join(document["objective"]), first_s if first.found else first.status
        row(f"{size} seed {seed}", aims, first_s, ours.objective, ours.bound, above, spent_s, peak_mib)


def main() -> None:
    events = {"mapping": mapping, "public": public, "large": large}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("event", choices=events)
    parser.add_argument("--sizes", help="networks x processors")
    parser.add_argument("--seeds")
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--match", default="")
    parser.add_argument("--cache", type=Path, help="keeps the plain model's results between runs")
    options = parser.parse_args()
    options.seconds = options.seconds or SECONDS[options.event]
    sys.path.insert(0, str(options.shared / "referee"))
    events[options.event](options)


if __name__ == "__main__":
    main()
