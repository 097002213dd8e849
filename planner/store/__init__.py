"""Everything that fatbit keeps: rows in SQLite or PostgreSQL, and files in a folder or S3."""

from .errors import Conflict, NotFound, StoreFull, StoreUnavailable
from .settings import Settings
from .store import Store

__all__ = ["Conflict", "NotFound", "Settings", "Store", "StoreFull", "StoreUnavailable"]
