"""The documents that fatbit reads and writes, and their validation."""

from .base import Document, InputError

__all__ = ["Document", "InputError"]
