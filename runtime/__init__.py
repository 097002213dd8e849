"""Bundles, and the system that runs them on a device. It needs neither torch, OR-Tools nor a database."""

from .bundle import Bundle, open_bundle, write_bundle
from .hooks import Frame, Hooks
from .launch import run, start
from .ledger import Change, RunReport
from .options import Options
from .seal import generate_keys
from .system import System
from .taps import Sample

__all__ = [
    "Bundle", "Change", "Frame", "Hooks", "Options", "RunReport", "Sample", "System", "generate_keys", "open_bundle",
    "run", "start", "write_bundle",
]  # fmt: skip
