"""Bundles, and the system that runs them on a device. It needs neither torch, OR-Tools nor a database."""

from .bundle import Bundle, open_bundle, write_bundle
from .seal import generate_keys

__all__ = ["Bundle", "generate_keys", "open_bundle", "write_bundle"]
