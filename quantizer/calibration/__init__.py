"""Quantizing without training: one analysis of a model, and the rounding of its layers that rests on it."""
