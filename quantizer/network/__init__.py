"""An ONNX model as something that torch can run and train: the one graph that every method shares."""

from .interpreter import Changes, Format, Network, Values
from .layers import Layer
from .pooling import pooling_last
from .simplify import simplify

__all__ = ["Changes", "Format", "Layer", "Network", "Values", "pooling_last", "simplify"]
