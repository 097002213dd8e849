"""Data sets in their everyday forms, read lazily and fitted to a model's inputs."""

from .dataset import Dataset, Samples
from .opening import from_arrays, open_dataset

__all__ = ["Dataset", "Samples", "from_arrays", "open_dataset"]
