"""Images sorted into folders by class, on disk or in a zip file."""

import glob
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from ..schemas import InputError
from .dataset import UNNAMED, Samples
from .images import SUFFIXES, Images
from .labels import code_labels

PARTS = {
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
}

Folders = dict[str, list[str]]
"""For each file, the folders that it lies in, outermost first."""


def is_hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX")) and part != "." for part in name.split("/"))


def files_in(folder: Path) -> list[str]:
    """The visible files, by their paths within it. Unlike `Path.rglob`, this enters folders that are links."""
    found = sorted(map(Path, glob.glob("**", root_dir=folder, recursive=True)))  # noqa: PTH207
    return [file.as_posix() for file in found if (folder / file).is_file() and not is_hidden(file.as_posix())]


def split_images(
    names: Iterable[str], read: Callable[[str], bytes], classes: tuple[str, ...] | None
) -> tuple[Samples, Samples | None]:
    """The layout is `[train|test/][CLASS/]image`, inside any number of enclosing folders."""
    # Some Windows tools write backslashes into zip files.
    folders = {n: n.replace("\\", "/").split("/")[:-1] for n in sorted(names) if n.lower().endswith(SUFFIXES)}
    if not folders:
        raise InputError("dataset", "it holds no images or arrays. Put images in one folder for each class.")
    parts = _parts(_unwrapped(folders))
    labels = code_labels({part: np.array(found) for part in parts if (found := _classes(parts[part]))}, classes)
    samples = {part: Samples({UNNAMED: Images(list(parts[part]), read)}, labels.get(part)) for part in parts}
    return samples["train"], samples.get("test")


def _unwrapped(folders: Folders) -> Folders:
    """Without the folders that hold every image, which say nothing of any one."""
    while all(folders.values()) and len({path[0] for path in folders.values()}) == 1:
        folders = {name: path[1:] for name, path in folders.items()}
    return folders


def _parts(folders: Folders) -> dict[str, Folders]:
    parts: dict[str | None, Folders] = {}
    for name, path in folders.items():
        parts.setdefault(PARTS.get(path[0].lower()) if path else None, {})[name] = path[1:]
    if None in parts or "train" not in parts:  # One class may well be called "train".
        return {"train": folders}
    test = parts.get("test") or parts.get("validation")
    return {"train": parts["train"]} | ({"test": test} if test else {})


def _classes(folders: Folders) -> list[str]:
    loose = [name for name, path in folders.items() if not path]
    if 0 < len(loose) < len(folders):
        raise InputError("dataset", f"'{loose[0]}' lies outside the folders of the classes. Move or remove it.")
    return [path[0] for path in folders.values() if path]
