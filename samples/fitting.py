"""Turning stored samples into what one input of a model takes."""

from math import prod
from typing import TYPE_CHECKING

import numpy as np

from ..schemas import InputError
from ..schemas.models import Preprocessing, Shape, TensorFacts
from .images import Images, Resized, size_after_resizing

if TYPE_CHECKING:
    from .dataset import Column

Accepted = tuple[int | None, ...]


class Fitted:
    """A column that is preprocessed, reshaped and cast as it is read."""

    def __init__(self, stored: "Column", wanted: TensorFacts, steps: Preprocessing) -> None:
        self._wanted, self._steps = wanted, steps
        accepted = wanted.accepted_shape
        self._channels_first = False
        if isinstance(stored, Images) or steps.layout or steps.resize:
            stored = _as_images(stored, wanted, steps)
            self._channels_first = len(accepted) == 3 and not _takes_channels_last(accepted)
        self._stored = stored
        held = stored.shape[1:]
        sample = _reshaped((held[2], *held[:2]) if self._channels_first else held, accepted)
        if sample is None:
            raise _misfit(held, wanted)
        self.shape = (stored.shape[0], *sample)
        self._mean, self._std = (_per_channel(figures, sample) for figures in (steps.mean, steps.std))

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        values = self._stored[indices]
        if self._channels_first:
            values = values.transpose(0, 3, 1, 2)
        values = values.reshape(len(indices), *self.shape[1:])
        if self._steps.channels == "bgr":
            values = np.flip(values, 1 + _channel_axis(3, self.shape[1:]))
        steps = self._steps
        if (steps.scale, steps.mean, steps.std) != (1, (0,), (1,)):
            values = (values * np.float32(steps.scale) - self._mean) / self._std
        return _cast(values, indices, self._wanted)


def _takes_channels_last(accepted: Accepted) -> bool:
    return accepted[0] not in (1, 3) and accepted[-1] in (1, 3, 4)


def _as_images(stored: "Column", wanted: TensorFacts, steps: Preprocessing) -> Resized:
    """The column as height × width × channels, at the model's size where resizing is allowed."""
    accepted, held = wanted.accepted_shape, stored.shape[1:]
    if len(held) not in (2, 3) or len(accepted) not in (2, 3):
        raise _misfit(held, wanted)
    if len(accepted) == 2:
        size, channels = accepted, 1
    else:
        size, channels = (accepted[:2], accepted[2]) if _takes_channels_last(accepted) else (accepted[1:], accepted[0])
    first = len(held) == 3 and (steps.layout == "nchw" if steps.layout else not _takes_channels_last(held))
    if isinstance(stored, Images):
        stored, first = stored.with_channels(channels or 3), False
    elif not steps.resize:
        size = (None, None)
    natural = size_after_resizing(held[1:] if first else held[:2], steps.resize, crop=True)
    return Resized(stored, first, steps.resize, (size[0] or natural[0], size[1] or natural[1]))


def _reshaped(held: Shape, accepted: Accepted) -> Shape | None:
    """The shape that a sample takes on, if it fits: as it is, but for axes of length one, or as a flat row."""
    if _fits(held, accepted):
        return held
    long_held = tuple(length for length in held if length != 1)
    if _fits(long_held, tuple(length for length in accepted if length != 1)):
        lengths = iter(long_held)
        return tuple(1 if length == 1 else next(lengths) for length in accepted)
    fixed = tuple(length or 0 for length in accepted)
    return fixed if len(long_held) == 1 and prod(held) == prod(fixed) else None


def _fits(held: Shape, accepted: Accepted) -> bool:
    return len(held) == len(accepted) and all(want in (None, have) for have, want in zip(held, accepted, strict=True))


def _misfit(held: Shape, wanted: TensorFacts) -> InputError:
    accepted = wanted.accepted_shape
    fix = "Give data of that shape."
    if len(held) == len(accepted) == 3:
        layout = "nhwc" if _takes_channels_last(held) else "nchw"
        transposed = _takes_channels_last(held) != _takes_channels_last(accepted)
        fix = f"Declare {f'`layout: {layout}`' if transposed else '`resize`'} in the preprocessing, or store it so."
    elif len(held) == 1 and held[0] == prod(length or 0 for length in accepted) + 1:
        fix = "If one column holds the labels, declare it as `label_column` in the preprocessing."
    return InputError(
        "dataset",
        f"a sample has shape {_spelt(held)}, but the model's input '{wanted.name}' takes {_spelt(accepted)}. {fix}",
    )


def _spelt(shape: Accepted) -> str:
    return "×".join("any" if length is None else str(length) for length in shape) or "scalar"


def _channel_axis(channels: int, sample: Shape) -> int:
    if channels not in sample[:1] + sample[-1:]:
        raise InputError(
            "preprocessing", f"it is for {channels} channels, but a sample has shape {_spelt(sample)}. Correct it."
        )
    return 0 if sample[0] == channels else len(sample) - 1


def _per_channel(figures: tuple[float, ...], sample: Shape) -> np.ndarray:
    shape = [1] * len(sample)
    if len(figures) > 1:
        shape[_channel_axis(len(figures), sample)] = len(figures)
    return np.array(figures, np.float32).reshape(shape)


def _cast(values: np.ndarray, indices: np.ndarray, wanted: TensorFacts) -> np.ndarray:
    """The values in the input's type, which must hold them: a wrapped or truncated value would pass unnoticed."""
    with np.errstate(invalid="ignore", over="ignore"):
        cast = np.ascontiguousarray(values, wanted.dtype)
    good = np.isfinite(cast) if cast.dtype.kind == "f" else cast == values
    if not good.all():
        where = tuple(np.argwhere(~good)[0])
        raise InputError(
            "dataset",
            f"sample {indices[where[0]]} holds {values[where]}, but the model's input '{wanted.name}' takes finite "
            f"{wanted.dtype} values. Correct the sample or its preprocessing.",
        )
    return cast
