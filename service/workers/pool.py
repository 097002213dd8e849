"""Calls into warm child processes, within limits on memory and time."""

import json
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Concatenate, ParamSpec

import psutil

from ...planner.store import Settings
from ..failures import Failure
from ..settings import ServiceSettings
from . import tasks

Arguments = ParamSpec("Arguments")
Task = Callable[Concatenate[Any, Arguments], Any]

WATCH_EVERY_S = 0.1
MOST_IDLE = 4
MOST_IDLE_MIB = 400  # A child that has grown past this, by loading torch say, is not kept.


class Abandoned(Exception):
    """Nobody wants the result any more, and the child has been ended."""


class Child:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.process = psutil.Process(int(connection.recv_bytes()))

    def memory_mib(self) -> float:
        return self.process.memory_info().rss / 2**20

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.connection.close()


class Pool:
    def __init__(self, store: Settings, settings: ServiceSettings) -> None:
        self._settings = settings
        self._setup = json.dumps({"store": store.model_dump(mode="json"), "log_level": settings.log_level})
        self._lock = threading.Lock()
        self._idle: list[Child] = []
        self._closed = False
        self._open_nursery()

    def call(self, task: Task, *arguments: Any, wanted: Callable[[], bool] = lambda: True, nice: int = 0) -> bytes:
        """The JSON of what a function in `tasks` returns. `wanted` is asked several times a second meanwhile."""
        child, reusable = None, False
        try:
            child = self._take()
            if nice:
                child.process.nice(max(nice, child.process.nice()))
            child.connection.send_bytes(json.dumps([task.__name__, arguments]).encode())
            self._watch(child, wanted)
            reply = child.connection.recv_bytes()
            reusable = not nice and child.memory_mib() < MOST_IDLE_MIB
        except (EOFError, ConnectionError, psutil.NoSuchProcess):
            if self._closed:
                raise Failure(503, "the service is stopping. Try again later.") from None
            raise Failure(500, "its process was killed or crashed, most often for lack of memory.") from None
        finally:
            if child:
                self._give_back(child, reusable)
        if reply.startswith(b"-"):
            raise Failure(**json.loads(reply[1:]))
        return reply[1:]

    def warm_up(self) -> None:
        """Returns when a child stands ready."""
        self.call(tasks.warm_up)

    def close(self) -> None:
        """Ends every child."""
        self._closed = True
        self._control.close()
        with suppress(subprocess.TimeoutExpired):
            self._nursery.wait(timeout=5)

    def _watch(self, child: Child, wanted: Callable[[], bool]) -> None:
        most_mib, most_s, began = self._settings.job_memory_mib, self._settings.job_seconds, time.monotonic()
        while not child.connection.poll(WATCH_EVERY_S):
            if not wanted():
                raise Abandoned
            if child.memory_mib() > most_mib:
                raise Failure(
                    413, f"it took over {most_mib:,} MiB of memory. Shrink it, or raise FATBIT_JOB_MEMORY_MIB."
                )
            if time.monotonic() - began > most_s:
                raise Failure(413, f"it ran for over {most_s:g} s. Shrink it, or raise FATBIT_JOB_SECONDS.")

    def _take(self) -> Child:
        with self._lock:
            while self._idle:
                child = self._idle.pop()  # The last one used has the warmest caches.
                if not child.connection.poll():  # An idle child has nothing to say but that it has died.
                    return child
                child.kill()
            if self._closed:
                raise EOFError
            if self._nursery.poll() is not None:
                self._open_nursery()
            ours, theirs = socket.socketpair()
            with theirs:
                socket.send_fds(self._control, [b"."], [theirs.fileno()])
        return Child(Connection(ours.detach()))

    def _give_back(self, child: Child, reusable: bool) -> None:
        with self._lock:
            if reusable and len(self._idle) < MOST_IDLE:
                self._idle.append(child)
            else:
                child.kill()

    def _open_nursery(self) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            # -P: a file in the user's folder must not be taken for a module.
            command = [sys.executable, "-P", "-m", f"{__package__}.nursery", str(theirs.fileno())]
            self._nursery = subprocess.Popen(
                command, stdin=subprocess.PIPE, pass_fds=[theirs.fileno()], start_new_session=True, text=True
            )
        assert self._nursery.stdin
        with self._nursery.stdin as setup:
            setup.write(self._setup)
