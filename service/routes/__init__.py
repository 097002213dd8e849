"""The routes, one file for each kind of thing."""

from . import descriptions, files, health, jobs, mappings, questions, variants

ROUTERS = [module.router for module in (mappings, questions, descriptions, files, variants, jobs, health)]

__all__ = ["ROUTERS"]
