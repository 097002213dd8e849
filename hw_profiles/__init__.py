"""The catalogue of devices, and latencies that can be trusted. Importing it loads neither ONNX nor SciPy."""

from .catalogue import builtin_hardware, builtin_names, device_names
from .composing import compose
from .estimates import estimate, with_latencies
from .sheets import read_timings

__all__ = ["builtin_hardware", "builtin_names", "compose", "device_names", "estimate", "read_timings", "with_latencies"]
