"""Tables as lines of text. Rich's break ids in the middle when room is short, and take half a millisecond a row."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len

GUTTERS = ("   ", "  ", " ")


class Column(NamedTuple):
    texts: list[str]
    """Its heading, and then its cells."""
    numeric: bool


def table_lines(columns: Sequence[Column], room: float) -> Iterator[str]:
    """Cells wrap between words to fit the room. A table whose words alone are too wide overflows it."""
    widths = [max(map(cell_len, column.texts)) for column in columns]
    gutter = GUTTERS[0]
    if sum(widths) + len(gutter) * (len(columns) - 1) > room:
        widths, gutter = _squeezed(columns, widths, room)
    for index, texts in enumerate(zip(*(column.texts for column in columns), strict=True)):
        for pieces in zip_longest(*map(_wrapped, texts, widths), fillvalue=""):
            yield gutter.join(map(_padded, pieces, widths, columns)).rstrip()
        if not index:
            yield "─" * (sum(widths) + len(gutter) * (len(columns) - 1))


def _squeezed(columns: Sequence[Column], wanted: list[int], room: float) -> tuple[list[int], str]:
    least = [max(cell_len(word) for text in column.texts for word in text.split(" ")) for column in columns]
    gutter = next((each for each in GUTTERS[1:] if sum(least) + len(each) * (len(columns) - 1) <= room), GUTTERS[-1])
    widths = list(least)
    for _ in range(int(room) - sum(least) - len(gutter) * (len(columns) - 1)):
        if short := [index for index, width in enumerate(widths) if width < wanted[index]]:
            widths[max(short, key=lambda index: wanted[index] / widths[index])] += 1
    return widths, gutter


def _wrapped(text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def _padded(text: str, width: int, column: Column) -> str:
    gap = " " * (width - cell_len(text))
    return gap + text if column.numeric else text + gap
