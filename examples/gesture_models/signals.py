"""Stand-in data: no person was recorded. Six made-up gestures, each a movement, a melody and a hand's shape.

Each sense is noisy enough to err alone, so that their fusion has something to gain.
"""

from typing import NamedTuple

import numpy as np

GESTURES, SIDE, FRAMES, BINS = 6, 12, 4, 8
MELODIES = np.array([[0, 1, 2, 3], [3, 2, 1, 0], [0, 2, 1, 3], [1, 0, 3, 2], [2, 3, 0, 1], [3, 1, 2, 0]]).repeat(2, 1)
TONES, BEATS = 4, MELODIES.shape[1]
HANDS = np.random.default_rng(0).integers(2, size=(GESTURES, 4, 4)).repeat(3, 1).repeat(3, 2)


class Clip(NamedTuple):
    gesture: int
    video: np.ndarray
    """A blob that moves outwards, as (frames, rows, columns)."""
    audio: np.ndarray
    """A spectrogram, as (bins, beats)."""
    tones: np.ndarray
    """The tone that sounds on each beat."""
    depth: np.ndarray


def clip(number: int) -> Clip:
    random = np.random.default_rng(number)
    gesture = int(random.integers(GESTURES))

    def noisy(signal: np.ndarray, spread: float) -> np.ndarray:
        return random.normal(signal, spread).astype(np.float32)

    heading = np.exp(2j * np.pi * random.normal(gesture, 0.3) / GESTURES)
    across = np.arange(SIDE) - (SIDE - 1) / 2
    distance = abs(across + 1j * across[:, None] - heading * np.arange(1, FRAMES + 1)[:, None, None])
    tones = np.where(random.random(BEATS) < 0.4, random.integers(TONES, size=BEATS), MELODIES[gesture])
    spectrogram = np.arange(BINS)[:, None] * TONES // BINS == tones
    return Clip(
        gesture,
        noisy(np.exp(-(distance**2) / 4), 0.3),
        noisy(spectrogram, 0.3),
        tones,
        noisy(HANDS[gesture, None], 1.5),
    )
