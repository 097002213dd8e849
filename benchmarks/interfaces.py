"""Whole jobs, a mapping and all its fallbacks, through the command line, Python and HTTP. Each on an empty store.

python benchmarks/interfaces.py
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx

from fatbit.planner import Planner

EXAMPLES = Path(__file__).parents[1] / "examples"
PROBLEMS = ["gesture.yaml", "jobs/drone.yaml", "jobs/camera_site.yaml", "jobs/cubesat.yaml", "jobs/cubesat_swarm.yaml"]
FATBIT = [sys.executable, "-m", "fatbit.cli"]


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def over_http(http: httpx.Client, document: str) -> None:
    answer = http.post("/v1/mappings", content=document, headers={"content-type": "application/json"}).json()
    while answer["fallbacks"]["ready"] < answer["fallbacks"]["total"]:
        time.sleep(0.02)
        answer = http.get(f"/v1/mappings/{answer['id']}").json()


def row(name: str, http: httpx.Client) -> str:
    path = EXAMPLES / name
    with tempfile.TemporaryDirectory() as for_commands, tempfile.TemporaryDirectory() as for_python:
        command = [*FATBIT, "map", str(path), "--data-dir", for_commands]
        first_s, again_s = (seconds(lambda: subprocess.run(command, check=True, capture_output=True)) for _ in range(2))
        planner = Planner(for_python)
        python_s = seconds(lambda: planner.map(path))
        answer = planner.map(path)
        document = planner.store.mappings.problem(answer.id).model_dump_json(exclude_defaults=True)
    times = (first_s, again_s, python_s, seconds(lambda: over_http(http, document)))
    return f"| `{name}` | {answer.status} | {answer.fallbacks.total} | {' | '.join(f'{s:.2f}' for s in times)} |"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Planner(Path(folder, "warm")).map(EXAMPLES / PROBLEMS[0])  # So that Python's times are without imports.
        serve = [*FATBIT, "serve", "--port", "0", "--data-dir", folder]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as service:
            try:
                assert service.stdout
                http = httpx.Client(base_url=service.stdout.readline().split()[-1], timeout=120)
                print("| Example | Status | Fallbacks | Command, s | The same again, s | Python, s | HTTP, s |")
                print("|---|---|--:|--:|--:|--:|--:|")
                for name in PROBLEMS:
                    print(row(name, http), flush=True)
            finally:
                service.terminate()


if __name__ == "__main__":
    main()
