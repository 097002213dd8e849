"""The learned selector beside the search of stored mappings, on conditions that neither trained nor tried it.

python benchmarks/adaptive_selector.py [PROBLEM...]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from statistics import median

from fatbit.planner import Planner
from fatbit.planner.selector import Teacher
from fatbit.runtime import open_bundle
from fatbit.runtime.decision import Decider, Situation
from fatbit.runtime.selector import Ranker

EXAMPLES = Path(__file__).parents[1] / "examples"
CONDITIONS, UNSEEN = 3000, 300


def cpu_ms(decide: Callable[[Situation], object], situations: list[Situation]) -> str:
    times_ms = []
    for situation in situations:
        began = time.thread_time()
        decide(situation)
        times_ms.append(1000 * (time.thread_time() - began))
    return f"{median(times_ms):.2f} | {max(times_ms):.1f}"


def compare(planner: Planner, path: Path) -> None:
    answer, began = planner.map(path), time.process_time()
    selector = planner.selector(answer.id, CONDITIONS)
    training_s = time.process_time() - began
    bundle = open_bundle(planner.bundle(answer.id, selector=selector))
    teacher = Teacher(bundle.problem, answer, planner.store.fallbacks.of(answer.id))
    cases = list(islice((case for case in teacher.solved(seed=1) if case.mapping.found), UNSEEN))
    plain, learned = Decider(bundle.problem, bundle.table), Decider(bundle.problem, bundle.table, bundle.selector)
    situations, ranker = [learned.situation(case.condition) for case in cases], Ranker(selector)
    weights = sum(len(row) for layer in selector.layers for row in layer.weights)
    print(
        f"\n{path.name}: {len(selector.plans)} mappings, {weights:,} weights of {selector.weight_bits:.1f} bits, "
        f"{training_s:.0f} CPU s to make. The default is the {'selector' if selector.leads else 'search'}. "
        f"{sum(case.mapping.proved for case in cases)} of {UNSEEN} answers are proved optimal. The network alone, "
        f"median and worst ms: {cpu_ms(lambda each: ranker.rank(each.lost, each.condition), situations)}.\n"
    )
    print("| Deciding by | Valid | Over the optimum | Median CPU ms | Worst |\n|---|---:|---:|---:|---:|")
    for way, decider, decide in (
        ("The best fallback that fits", plain, plain.search),
        ("The same, with the selector's mappings", learned, learned.search),
        ("The selector's first proposal", learned, lambda each: learned.propose(each, most=1)),
        ("Its first three", learned, learned.propose),
        ("Those, then the search", learned, lambda each: learned.propose(each) or learned.search(each)),
    ):
        score = teacher.score(decider, decide, cases)
        print(f"| {way} | {score.valid:.1%} | {score.excess:.2%} | {cpu_ms(decide, situations)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as store:
        for problem in sys.argv[1:] or [EXAMPLES / "gesture.yaml", EXAMPLES / "swarm.yaml"]:
            compare(Planner(store), Path(problem))
