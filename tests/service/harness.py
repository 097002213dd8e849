"""The service as users run it: a process of its own, spoken to over loopback."""

import copy
import itertools
import json
import os
import random
import subprocess
import sys

import httpx
import psutil

from fatbit.service.examples import PROBLEM
from tests.planner.store.servers import eventually

_weights = itertools.count(10)


class Process:
    """`fatbit serve` or `fatbit worker`. Settings are given in lower case and without their prefix."""

    def __init__(self, command, data_dir, port=0, **settings):
        self.data_dir, self.port, self._command = data_dir, port, command
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("FATBIT_")}
        self._environment |= {f"FATBIT_{name.upper()}": str(value) for name, value in settings.items()}
        self._log = data_dir.with_name(f"{data_dir.name}-{command}-{id(self)}.log")
        self.http = httpx.Client(timeout=120, trust_env=False)

    def launch(self):
        options = ["--port", str(self.port)] if self._command == "serve" else []
        command = [sys.executable, "-m", "fatbit.cli", self._command, "--data-dir", self.data_dir, *options]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                command, env=self._environment, stdout=subprocess.PIPE, stderr=log, text=True
            )
        return self

    def ready(self):
        line = self.process.stdout.readline()
        assert "ready" in line, self._log.read_text()
        if self._command == "serve":
            self.http.base_url = line.split()[-1]
        return self

    def start(self):
        return self.launch().ready()

    def kill(self):
        """Only the process itself. Its children are left to notice."""
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def log(self):
        return [json.loads(line) for line in self._log.read_text().splitlines() if line.startswith("{")]

    def finished(self, job):
        return eventually(lambda: (state := self.http.get(f"/v1/jobs/{job}").json())["finished_s"] and state)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.http.close()
        self.kill()


def easy_problem(**changes):
    """Solved in milliseconds, and never seen before."""
    return copy.deepcopy(PROBLEM) | {"objective": {"power_w": next(_weights)}} | changes


def hard_problem(time_limit_s=600, networks=45):
    """A dense graph on unlike processors: a mapping is found at once, and no proof comes within a test."""
    chance = random.Random(0)
    processors = [f"p{index}" for index in range(5)]
    links = [
        {"id": a + b, "ends": [a, b], "bandwidth_mbps": 8, "sharing": "unlimited"}
        for a, b in itertools.combinations(processors, 2)
    ]

    def network(index):
        latency_ms = {processor: chance.randint(10_000, 99_999) / 1000 for processor in processors}
        return {
            "id": f"n{index}",
            "inputs": [f"n{source}" for source in range(index) if chance.random() < 0.03],
            "output_bytes": chance.randint(10_000, 60_000),
            "variants": [{"id": "v", "precision": "int8", "latency_ms": latency_ms}],
        }

    return {
        "hardware": {"processors": [{"id": name, "precisions": {"int8": {}}} for name in processors], "links": links},
        "application": {"networks": [network(index) for index in range(networks)]},
        "objective": {"latency_ms": next(_weights)},
        "fallbacks": {"depth": 0},
        "time_limit_s": time_limit_s,
    }


def refusal(response, status):
    """The problem document that a response must be."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()
