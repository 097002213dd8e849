"""Opening a data set. Its form is told by its content, since a stored upload has no file name."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import MAGIC_PREFIX as NPY_MAGIC

from ..schemas import InputError
from ..schemas.models import Preprocessing
from .archives import lying_at, open_archive, open_member
from .arrays import StoredArray, split_arrays
from .csv_data import read_csv
from .dataset import Dataset, Samples
from .folders import files_in, is_hidden, split_images

ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
MAX_IMAGE_BYTES = 2**28

Parts = tuple[Samples, Samples | None]


def open_dataset(path: str | Path, preprocessing: Preprocessing | None = None) -> Dataset:
    """An .npz, .npy or CSV file, or a folder or zip file of images. Samples are read only as they are taken."""
    steps = preprocessing or Preprocessing()
    try:
        return Dataset(*_open(Path(path), steps), steps)
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        raise InputError(str(path), f"cannot be read ({error.strerror}). Give the path of a data set.") from error


def from_arrays(
    x_train: Any,
    y_train: Any = None,
    x_test: Any = None,
    y_test: Any = None,
    preprocessing: Preprocessing | None = None,
) -> Dataset:
    """A data set in memory. For a model with several inputs, each `x` maps their names to arrays."""
    arrays = {}
    for name, given in {"x_train": x_train, "y_train": y_train, "x_test": x_test, "y_test": y_test}.items():
        if isinstance(given, Mapping):
            arrays |= {f"{name}.{input_name}": np.asarray(values) for input_name, values in given.items()}
        elif given is not None:
            arrays[name] = np.asarray(given)
    steps = preprocessing or Preprocessing()
    return Dataset(*split_arrays(arrays, steps.classes), steps)


def _open(path: Path, steps: Preprocessing) -> Parts:
    if path.is_dir():
        return split_images(files_in(path), lambda name: (path / name).read_bytes(), steps.classes)
    with path.open("rb") as stream:
        start = stream.read(len(NPY_MAGIC))
        if start.startswith(ZIP_MAGIC):
            return _open_zip(path, steps)
        if start == NPY_MAGIC:
            array = StoredArray("x", partial(path.open, "rb"), path.stat().st_size, (path, 0))
            return split_arrays({"x": array}, None)
        return read_csv(stream, steps), None


def _open_zip(path: Path, steps: Preprocessing) -> Parts:
    archive = open_archive(path)
    members = {member.filename: member for member in archive.infolist() if not is_hidden(member.filename)}
    arrays = {
        name.removesuffix(".npy"): StoredArray(
            name, partial(open_member, archive, name), m.file_size, lying_at(path, m)
        )
        for name, m in members.items()
        if name.endswith(".npy")
    }

    def read(name: str) -> bytes:
        with open_member(archive, name) as member:
            return member.read(MAX_IMAGE_BYTES)

    return split_arrays(arrays, steps.classes) if arrays else split_images(members, read, steps.classes)
