"""The documents that fatbit reads and writes, and their validation."""

from .answer import Answer, Fallback, Mapping, Placement, Run, Schedule, Transfer
from .application import Application, Input, Network, Sensor, Variant
from .base import Document, InputError
from .errors import validated
from .hardware import Board, Capability, Hardware, Link, Mode, Part, Processor, Router
from .problem import Condition, Problem, ProblemRequest, Scenario, Total
from .workload import Workload

__all__ = [
    "Answer", "Application", "Board", "Capability", "Condition", "Document", "Fallback", "Hardware", "Input",
    "InputError", "Link", "Mapping", "Mode", "Network", "Part", "Placement", "Problem", "ProblemRequest", "Processor",
    "Router", "Run", "Scenario", "Schedule", "Sensor", "Total", "Transfer", "Variant", "Workload", "validated",
]  # fmt: skip
