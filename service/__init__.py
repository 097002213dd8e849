"""HTTP and background jobs over the planner."""

from .main import serve, work
from .settings import ServiceSettings

__all__ = ["ServiceSettings", "serve", "work"]
