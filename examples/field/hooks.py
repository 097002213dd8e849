"""A camera that shows the digits of examples/digits, and whose light fails after a while."""

from pathlib import Path

import numpy as np

from fatbit.runtime import Frame, Hooks

DIGITS = dict(np.load(Path(__file__).parents[1] / "digits" / "digits.npz"))
DUSK_FRAME = 200

hooks = Hooks()


def shown(number: int) -> int:
    """Which of the training images a frame shows."""
    return number % len(DIGITS["y_train"])


def darkened(images: np.ndarray, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).normal(0.2 * images, 0.03).clip(0, 1).astype(np.float32)


@hooks.sensor("camera")
def camera(frame: Frame) -> np.ndarray:
    image = DIGITS["x_train"][shown(frame.number)]
    return image if frame.number < DUSK_FRAME else darkened(image, frame.number)
