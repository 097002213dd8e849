"""The user's own Python: sensors, steps that are not networks, input preparation, and sinks."""

import runpy
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..schemas import Application, Fallback, InputError
from ..schemas.errors import suggest
from .bundle import Tensors

Data = np.ndarray | Tensors | None
"""An output as hooks see it: its only array, its arrays by name, or None if it is missing."""
Hook = TypeVar("Hook", bound=Callable[..., Any])


@dataclass(frozen=True)
class Frame:
    """What a hook is called for."""

    name: str
    """The sensor or network, as `id[2]` if it has several streams."""
    number: int
    time_s: float
    """Its release, counted from the system's first frame."""
    processor: str
    inputs: dict[str, Data] = field(default_factory=dict)
    previous: dict[str, Data] = field(default_factory=dict)
    live: bool = True
    """False if anything that it derives from was replayed or stood in for."""


class Hooks:
    """A hooks file makes one of these, calls it `hooks`, and decorates its functions with it."""

    def __init__(self) -> None:
        self.sensors: dict[str, Callable[[Frame], Any]] = {}
        self.steps: dict[str, Callable[[Frame], Any]] = {}
        self.preparers: dict[str, Callable[[Frame], Any]] = {}
        self.sinks: dict[str, Callable[[Frame, Data], Any]] = {}
        self.listeners: list[Callable[[str, Fallback], Any]] = []

    def sensor(self, sensor: str) -> Callable[[Hook], Hook]:
        """`f(frame)` returns an array, or arrays by name."""
        return _registering(self.sensors, sensor)

    def step(self, network: str) -> Callable[[Hook], Hook]:
        """`f(frame)` is the network's whole work, and returns an array, or arrays by name."""
        return _registering(self.steps, network)

    def prepare(self, network: str) -> Callable[[Hook], Hook]:
        """`f(frame)` returns the model's input, its inputs by name, or a list of either for one run each."""
        return _registering(self.preparers, network)

    def sink(self, network: str) -> Callable[[Hook], Hook]:
        """`f(frame, output)` takes each result."""
        return _registering(self.sinks, network)

    def on_switch(self, listener: Hook) -> Hook:
        """`f(processor, mapping)` is called in each process before it changes to a mapping, the first included."""
        self.listeners.append(listener)
        return listener


def load_hooks(path: Path | None, application: Application) -> Hooks:
    """Runs a hooks file, which may import the modules beside it."""
    if path is None:
        return Hooks()
    if not path.is_file():
        raise InputError(str(path), "there is no such hooks file. Check the path.")
    sys.path.insert(0, str(path.parent))
    try:
        hooks = runpy.run_path(str(path)).get("hooks")
    except Exception as error:  # The user's code may raise anything.
        raise InputError(str(path), f"running it raised {type(error).__name__}: {error}. Fix the file.") from error
    if not isinstance(hooks, Hooks):
        raise InputError(str(path), "it defines no hooks. Add `hooks = fatbit.runtime.Hooks()`.")
    for kind, named, known in (
        ("sensor", hooks.sensors, application.sensors),
        ("network", hooks.steps | hooks.preparers | hooks.sinks, application.networks),
    ):
        ids = [each.id for each in known]
        for name in sorted(named.keys() - ids):
            raise InputError(str(path), f"the bundle has no {kind} called '{name}'. {suggest(name, ids)}")
    return hooks


def as_data(tensors: Tensors | None) -> Data:
    return next(iter(tensors.values())) if tensors and len(tensors) == 1 else tensors


def as_tensors(returned: Any, name: str) -> Tensors:
    """A hook's result, copied so that it may reuse its buffer, and read-only like one from another process."""
    named = {} if returned is None else returned if isinstance(returned, dict) else {name: returned}
    tensors = {str(key): np.array(array) for key, array in named.items()}
    for key, array in tensors.items():
        if array.dtype.kind in "OV":
            raise TypeError(f"its hook returned '{key}' as objects or records; return arrays of numbers or text")
        array.flags.writeable = False
    return tensors


def _registering(hooks: dict[str, Any], name: str) -> Callable[[Hook], Hook]:
    def register(hook: Hook) -> Hook:
        if hooks.setdefault(name, hook) is not hook:
            raise ValueError(f"'{name}' has two hooks of the same kind")
        return hook

    return register
