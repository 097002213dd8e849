"""The routes, one file for each kind of thing."""

from . import descriptions, files, health, jobs, mappings, questions, variants

ROUTERS = [module.router for module in (health, mappings, questions, descriptions, files, variants, jobs)]

__all__ = ["ROUTERS"]
