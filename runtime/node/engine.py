"""One variant in ONNX Runtime, and how arrays are matched to its inputs."""

import os
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ...schemas import InputError
from ..bundle import Tensors

CPU = "CPUExecutionProvider"
REMOTE = "AzureExecutionProvider"
LOG_FATAL_ONLY = 4  # errors come back as exceptions
_NUMPY_NAMES = {"float": "float32", "double": "float64", "string": "str"}


def onnx_runtime() -> ModuleType:
    """It sends telemetry unless it is told otherwise before it is imported."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


class Port(NamedTuple):
    """An input of a model."""

    name: str
    dtype: np.dtype
    shape: tuple[int | None, ...]

    def fitted(self, array: np.ndarray) -> np.ndarray | None:
        """The array as this input, given a batch axis if it lacks one. None if its shape or kind is another."""
        if array.ndim == len(self.shape) - 1:
            array = array[None]
        if array.ndim != len(self.shape) or not np.can_cast(array.dtype, self.dtype, "same_kind"):
            return None
        if any(size not in (None, given) for size, given in zip(self.shape, array.shape, strict=True)):
            return None
        return array.astype(self.dtype, copy=False)

    def zeros(self) -> np.ndarray:
        return np.zeros([1 if size is None else size for size in self.shape], self.dtype)

    def replayed(self, samples: Tensors, number: int) -> np.ndarray:
        """The samples in turn, or zeros if there are none."""
        if not len(stack := samples.get(self.name, ())):
            return self.zeros()
        sample = np.asarray(stack[number % len(stack)], self.dtype)
        return sample if sample.ndim >= len(self.shape) else np.stack([sample] * (self.shape[0] or 1))


class Engine:
    """A loaded model. It runs on the CPU if this installation cannot give it the provider asked for."""

    def __init__(self, model: bytes, name: str, provider: str, threads: int) -> None:
        onnxruntime = onnx_runtime()
        available = provider in set(onnxruntime.get_available_providers()) - {REMOTE}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, LOG_FATAL_ONLY
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=[provider if available else CPU])
            self.ports = [_port(given) for given in self._session.get_inputs()]
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            cause = " ".join(str(error).split())[:400]
            raise InputError(name, f"ONNX Runtime cannot load it ({cause}). Export it again.") from error
        # A provider that is installed can still fail to start, and ONNX Runtime then takes the CPU unasked.
        self.on_own_provider = provider in self._session.get_providers()
        self.outputs = [output.name for output in self._session.get_outputs()]

    def run(self, feed: Tensors) -> Tensors:
        results = self._session.run(None, feed)
        outputs = {name: np.asarray(result) for name, result in zip(self.outputs, results, strict=True)}
        for array in outputs.values():
            array.flags.writeable = False
        return outputs

    def replayed(self, samples: Tensors, number: int) -> Tensors:
        return {port.name: port.replayed(samples, number) for port in self.ports}

    def match(self, offered: Sequence[tuple[str, np.ndarray] | None]) -> tuple[Tensors, set[int]]:
        """The inputs that named arrays can fill, and the positions of the arrays used.

        They pair by name, then one to one if they are as many, then in order. None keeps an absent array's place.
        """
        pairs = [
            (index, port, at, *each) for index, port in enumerate(self.ports) for at, each in enumerate(offered) if each
        ]
        one_to_one = len(offered) == len(self.ports)
        pairs.sort(key=lambda pair: (pair[1].name != pair[3], one_to_one and pair[0] != pair[2]))
        feed, used = {}, set()
        for _, port, position, _, array in pairs:
            if port.name not in feed and position not in used and (fitted := port.fitted(array)) is not None:
                feed[port.name] = fitted
                used.add(position)
        return feed, used


def _port(given: Any) -> Port:
    kind = given.type.removeprefix("tensor(").removesuffix(")")
    shape = tuple(size if isinstance(size, int) else None for size in given.shape)
    return Port(given.name, np.dtype(_NUMPY_NAMES.get(kind, kind)), shape)
