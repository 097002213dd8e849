"""ONNX without torch: safe loading, shapes and MACs."""

from .facts import describe
from .loading import load_model, read_model
from .session import available_providers, open_session

__all__ = ["available_providers", "describe", "load_model", "open_session", "read_model"]
