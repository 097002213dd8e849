"""Tables as spreadsheets save them: the one reader behind CSV data sets and timing sheets."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO

from ..schemas import InputError

DELIMITERS = ("\t", ";", ",", "|")
SURVEYED_ROWS = 200
MAX_LINE_CHARACTERS = 2**24
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
MAYBE_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]


class Table:
    """A delimited text file. Its rows are read from the stream each time that they are asked for."""

    def __init__(self, stream: IO[bytes], place: str) -> None:
        self._text, self._place = io.TextIOWrapper(stream, encoding="utf-8-sig", newline=""), place
        self._delimiter = max(DELIMITERS, key=self._evidence_for)
        survey = list(islice(self._filled_rows(self._delimiter), SURVEYED_ROWS))
        if not survey:
            raise InputError(place, "it is empty. Give a table with at least one row.")
        first = _first_of_table(survey)
        self._columns = slice(_margin(row for row in survey if row.line >= first.line), len(first.cells))
        cells = first.cells[self._columns]
        is_heading = not any(map(NUMBER.fullmatch, cells)) or _is_numbered_heading(cells)
        self.headings = cells if is_heading else None
        self.width = len(cells)
        self._start = first.line + is_heading
        # Where commas part the cells, only a quoted number can hold one. Elsewhere a decimal comma is usual.
        self._decimal_mark = self._surveyed_mark(survey)

    def __iter__(self) -> Iterator[Row]:
        """The rows below the headings, each as wide as the table."""
        for row in self._filled_rows(self._delimiter):
            cells = row.cells[self._columns]
            if row.line < self._start or cells == self.headings:
                continue
            if len(row.cells) > self._columns.stop:
                raise self.error(row, "it has more cells than the first row. Quote any cell that holds a separator.")
            yield Row(row.line, cells + [""] * (self.width - len(cells)))

    def number(self, row: Row, column: int) -> float:
        """A cell's value. One like 1,234 is refused unless the table shows elsewhere what its mark means."""
        cell = row.cells[column]
        if not NUMBER.fullmatch(cell):
            raise self.error(row, f"{self._name(column)} holds '{cell[:40]}'. Write a plain number, such as 1234.5.")
        if MAYBE_GROUPED.fullmatch(cell) and cell[-4] != self._decimal_mark:
            raise self.error(
                row,
                f"'{cell}' in {self._name(column)} may have a decimal mark or a thousands separator. "
                f"Write {cell[:-4]}{cell[-3:]} or {cell}0.",
            )
        return float(cell.replace(",", "."))

    def error(self, row: Row, message: str) -> InputError:
        return InputError(f"{self._place}, line {row.line}", message)

    def _name(self, column: int) -> str:
        return f"column '{self.headings[column]}'" if self.headings else f"column {column + 1}"

    def _surveyed_mark(self, survey: list[Row]) -> str | None:
        numbers = [cell for row in survey for cell in row.cells if NUMBER.fullmatch(cell)]
        marks = {mark for cell in numbers if not MAYBE_GROUPED.fullmatch(cell) for mark in ".," if mark in cell}
        if not marks:
            return None if self._delimiter == ";" else "."
        return marks.pop() if len(marks) == 1 else None

    def _evidence_for(self, delimiter: str) -> int:
        """How many rows split into the same number of cells. Commas lose a tie, since they may be decimal marks."""
        widths = Counter(len(cells) for _, cells in islice(self._rows(delimiter), SURVEYED_ROWS) if len(cells) > 1)
        return max(widths.values(), default=0)

    def _filled_rows(self, delimiter: str) -> Iterator[Row]:
        for line, raw in self._rows(delimiter):
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(line, cells)

    def _rows(self, delimiter: str) -> Iterator[tuple[int, list[str]]]:
        self._text.seek(0)
        lines = iter(lambda: self._text.readline(MAX_LINE_CHARACTERS), "")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                yield reader.line_num, cells
        except UnicodeDecodeError as error:
            raise InputError(self._place, "it is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
        except csv.Error:
            return


def _first_of_table(survey: list[Row]) -> Row:
    """The first row past any titles, which fill fewer cells than the table's rows do and hold no number alone."""
    filled = [sum(map(bool, row.cells)) for row in survey]
    usual = sorted(filled)[len(filled) // 2]
    return next(row for row, count in zip(survey, filled, strict=True) if count >= usual or count > 2)


def _margin(rows: Iterator[Row]) -> int:
    """The number of empty columns to the left of the table."""
    return min(next(position for position, cell in enumerate(row.cells) if cell) for row in rows)


def _is_numbered_heading(cells: list[str]) -> bool:
    """Whether these are headings like `0,1,2,label`, which pandas gives to columns without names."""
    numbers = [cell for cell in cells if NUMBER.fullmatch(cell)]
    return len(numbers) > 3 and numbers == [str(count) for count in range(len(numbers))]
