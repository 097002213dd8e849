"""Everything that fatbit keeps: rows in SQLite or PostgreSQL, and files in a folder or S3."""

from .errors import Busy, Conflict, NotFound, StoreFull, StoreUnavailable
from .settings import Settings
from .store import Store

__all__ = ["Busy", "Conflict", "NotFound", "Settings", "Store", "StoreFull", "StoreUnavailable"]
