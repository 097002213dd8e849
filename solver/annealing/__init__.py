"""Cheap plans for large periodic systems: choose the hosts, anneal the placement without time, and then schedule it."""
