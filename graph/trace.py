"""The shapes that every operator meets in one real run.

Static inference loses track at computed reshapes and knows nothing of how often a loop turns, so the model is run
once, unoptimized, under ONNX Runtime's profiler, within limits on time and memory.
"""

import json
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx

from ..schemas import InputError
from ..schemas.models import Shape
from .session import cause, onnx_runtime, open_session, unoptimized
from .structure import all_nodes

MAX_RUN_S = 60
MAX_RUN_BYTES = 8 * 2**30
MAX_PROFILE_BYTES = 2**27  # About 250,000 calls.


@dataclass(frozen=True)
class Call:
    """One execution of one operator."""

    node: onnx.NodeProto
    inputs: list[Shape]
    outputs: list[Shape]

    def shapes(self) -> dict[str, Shape]:
        """Of each tensor read or written. The profiler leaves out absent optional tensors."""
        sides = (self.node.input, self.inputs), (self.node.output, self.outputs)
        return {
            name: shape for names, shapes in sides for name, shape in zip(filter(None, names), shapes, strict=False)
        }


def trace(model: onnx.ModelProto, feed: dict[str, np.ndarray]) -> tuple[list[Call], list[Any]]:
    """The calls that one run makes, and its outputs."""
    numbered = onnx.ModelProto()
    numbered.CopyFrom(model)
    for number, node in enumerate(all_nodes(numbered.graph)):
        node.name = str(number)
    nodes = {str(number): node for number, node in enumerate(all_nodes(model.graph))}
    with TemporaryDirectory() as folder:
        session = open_session(numbered, threads=1, options=_profiling(Path(folder)))
        try:
            outputs = _run(session, feed)
        finally:
            profile = Path(session.end_profiling())
        if profile.stat().st_size > MAX_PROFILE_BYTES:
            raise InputError("model", "one run makes too many calls to count. Export the body of its loop alone.")
        events = json.loads(profile.read_bytes())
    return [_call(event, nodes) for event in events if event["name"].endswith("_kernel_time")], outputs


def _call(event: dict[str, Any], nodes: dict[str, onnx.NodeProto]) -> Call:
    details = event["args"]
    # ONNX Runtime adds nodes of its own, as when it expands HardSwish into two.
    node = nodes.get(event["name"].removesuffix("_kernel_time")) or onnx.NodeProto(op_type=details["op_name"])
    inputs, outputs = (
        [tuple(shape) for typed in details[side] for shape in typed.values()]
        for side in ("input_type_shape", "output_type_shape")
    )
    return Call(node, inputs, outputs)


def _profiling(folder: Path) -> Any:
    _register_bounded_arena()
    options = unoptimized()
    options.enable_profiling, options.profile_file_prefix = True, str(folder / "trace")
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    options.add_session_config_entry("session.disable_prepacking", "1")  # A packed weight's shape is not reported.
    return options


@cache
def _register_bounded_arena() -> None:
    runtime = onnx_runtime()
    memory = runtime.OrtMemoryInfo("Cpu", runtime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, runtime.OrtMemType.DEFAULT)
    runtime.create_and_register_allocator(memory, runtime.OrtArenaCfg({"max_mem": MAX_RUN_BYTES}))


def _run(session: Any, feed: dict[str, np.ndarray]) -> list[Any]:
    options = onnx_runtime().RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    timer = threading.Timer(MAX_RUN_S, setattr, (options, "terminate", True))
    timer.start()
    try:
        return session.run(None, feed, options)
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        shapes = ", ".join(f"{name} {list(values.shape)}" for name, values in feed.items())
        raise InputError(
            "model",
            f"it does not run on {shapes} within {MAX_RUN_S} s and {MAX_RUN_BYTES >> 30} GiB ({cause(error)}). "
            "Export it with the input shapes that it is meant for.",
        ) from error
    finally:
        timer.cancel()
