"""The quantization methods by name. Each takes a study, a recipe and a progress report, and gives a draft."""

from ..search import Method
from . import auto

METHODS: dict[str, Method] = {"auto": auto.make}
