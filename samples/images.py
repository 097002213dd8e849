"""Image files as a column, decoded only when they are asked for, and resizing."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageOps

from ..schemas import InputError

if TYPE_CHECKING:
    from .dataset import Column

# Pillow knows dozens more, and hands some of them to other programs.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF", "PPM")
SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".ppm", ".pgm")
MODES = {1: "L", 3: "RGB", 4: "RGBA"}
MAX_PIXELS = 80_000_000

Size = tuple[int, int]
"""Height and width."""


@dataclass
class Images:
    """Image files. They may differ in size, so `shape` speaks of the first, and `Resized` makes them alike."""

    names: Sequence[str]
    read: Callable[[str], bytes]
    channels: int = 3
    shape: tuple[int, ...] = field(init=False)

    def __post_init__(self) -> None:
        self.shape = (len(self.names), *self[0].shape)

    def with_channels(self, channels: int) -> "Images":
        if channels not in MODES:
            raise InputError("dataset", f"it holds images, but the model takes {channels} channels. Give arrays.")
        return replace(self, channels=channels)

    def __getitem__(self, index: int) -> np.ndarray:
        name = self.names[index]
        content = self.read(name)
        try:
            with Image.open(io.BytesIO(content), formats=FORMATS) as image:
                _check_pixels(image.size)
                upright = ImageOps.exif_transpose(image)
                if upright.mode.startswith(("I", "F")):  # Converting would clip these 16 or 32-bit greys at 255.
                    return np.repeat(np.asarray(upright)[..., None], self.channels, axis=2)
                return np.atleast_3d(np.asarray(upright.convert(MODES[self.channels])))
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            reason = "not a known image format" if isinstance(error, Image.UnidentifiedImageError) else error
            raise InputError("dataset", f"'{name}' cannot be used ({reason}). Replace or remove it.") from error


class Resized:
    """Images of one size, as height × width × channels."""

    def __init__(self, stored: "Column", channels_first: bool, resize: tuple[int, ...] | None, size: Size) -> None:
        self._stored, self._channels_first, self._resize, self._size = stored, channels_first, resize, size
        self.shape = (stored.shape[0], *self._one(0).shape)

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        return np.stack([self._one(int(i)) for i in indices]) if len(indices) else np.empty((0, *self.shape[1:]))

    def _one(self, index: int) -> np.ndarray:
        image = np.atleast_3d(self._stored[index])
        if self._channels_first:
            image = image.transpose(1, 2, 0)
        whole = size_after_resizing(image.shape[:2], self._resize) if self._resize else self._size
        (height, width), top, left = self._size, *((w - s) // 2 for w, s in zip(whole, self._size, strict=True))
        if top < 0 or left < 0:
            raise InputError(
                "preprocessing.resize",
                f"it leaves {whole[0]}×{whole[1]} pixels, but the model takes {height}×{width}. Raise it.",
            )
        return _resampled(image, whole)[top : top + height, left : left + width]


def size_after_resizing(size: Sequence[int], resize: tuple[int, ...] | None, crop: bool = False) -> Size:
    """With `crop`, the square that all images have in common once their shorter sides are alike."""
    if resize is None:
        return size[0], size[1]
    if crop or len(resize) == 2:
        return resize[0], resize[-1]
    return resize[0] * size[0] // min(size), resize[0] * size[1] // min(size)


def _resampled(image: np.ndarray, size: Size) -> np.ndarray:
    if image.shape[:2] == size:
        return image
    _check_pixels(size)
    planes = np.moveaxis(image if image.dtype == np.uint8 else image.astype(np.float32), 2, 0)
    resized = (Image.fromarray(plane).resize((size[1], size[0]), Image.Resampling.BILINEAR) for plane in planes)
    return np.dstack([np.asarray(plane) for plane in resized])


def _check_pixels(size: Size) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise InputError("dataset", f"an image of {size[0]}×{size[1]} is over the limit of {MAX_PIXELS:,} pixels")
