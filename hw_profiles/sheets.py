"""The user's own timings, from a spreadsheet's CSV."""

import io
import re
from pathlib import Path
from typing import TYPE_CHECKING

from ..schemas import InputError
from ..schemas.errors import validated
from ..schemas.latency import Timing

if TYPE_CHECKING:
    from ..samples.tables import Row, Table

MAX_SHEET_BYTES = 16 * 2**20

# Headings are compared without case, spaces or punctuation.
NAMES = {
    "network": ("network", "model"),
    "processor": ("processor", "engine", "device"),
    "variant": ("variant",),
    "precision": ("precision",),
}
TIMES = {"latency_ms": ("latency", "time", "inferencetime", ""), "occupancy_ms": ("occupancy",)}
MS_PER_UNIT = {"ms": 1, "us": 1e-3, "μs": 1e-3, "s": 1e3}
FIGURES: dict[str, tuple[str, float]] = {
    **{
        word + unit: (field, ms) for field, words in TIMES.items() for word in words for unit, ms in MS_PER_UNIT.items()
    },
    **{"macs": ("macs", 1), "mmacs": ("macs", 1e6), "gmacs": ("macs", 1e9)},
    **{word + m: ("parameters", 1e6 if m else 1) for word in ("parameters", "params") for m in ("", "m")},
}
"""For each heading, the field that it fills and the factor into that field's unit."""

Columns = dict[str, tuple[int, float | None]]
"""For each field, its column and, if it is a number, that factor."""


def read_timings(sheet: str | Path | bytes) -> list[Timing]:
    """The rows of a sheet with the columns network, processor and latency_ms. Those without a latency are skipped."""
    from ..samples.tables import Table  # The package loads NumPy and Pillow, which most problems never need.

    place = "timings" if isinstance(sheet, bytes) else str(sheet)
    content = sheet if isinstance(sheet, bytes) else _read(Path(sheet))
    if len(content) > MAX_SHEET_BYTES:
        raise InputError(place, f"it is over {MAX_SHEET_BYTES >> 20} MiB. Keep one row for each measurement.")
    table = Table(io.BytesIO(content), place)
    columns = _columns(table.headings or [], place)
    return [_timing(table, row, columns) for row in table if row.cells[columns["latency_ms"][0]]]


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_SHEET_BYTES + 1)
    except OSError as error:
        raise InputError(str(path), f"cannot be read ({error.strerror}). Give the path of a CSV file.") from error


def _columns(headings: list[str], place: str) -> Columns:
    keys = [re.sub(r"[\W_]", "", heading.casefold()) for heading in headings]
    columns: Columns = {}
    for field, words in NAMES.items():
        if present := [word for word in words if word in keys]:
            columns[field] = keys.index(present[0]), None
    for column, key in enumerate(keys):
        if key in FIGURES:
            field, factor = FIGURES[key]
            if field in columns:
                raise InputError(place, f"two columns give {field}: '{headings[column]}' is the second. Keep one.")
            columns[field] = column, factor
    for field in ("network", "processor", "latency_ms"):
        if field not in columns:
            found = ", ".join(f"'{heading[:30]}'" for heading in headings[:12]) or "none"
            raise InputError(place, f"it has no column '{field}'; its headings are {found}. Add it, or rename one.")
    return columns


def _timing(table: "Table", row: "Row", columns: Columns) -> Timing:
    cells = {
        field: row.cells[column] if factor is None else table.number(row, column) * factor
        for field, (column, factor) in columns.items()
        if row.cells[column]
    }
    try:
        return validated(Timing, cells)
    except InputError as error:
        raise table.error(row, str(error)) from None
