from math import inf

from fatbit.cli.tables import Column, table_lines

COLUMNS = [
    Column(["network", "obstacle-detector", "深度"], numeric=False),
    Column(["latency ms", "17.09", "2"], numeric=True),
    Column(["why", "there is no room for it", ""], numeric=False),
]


def test_columns_line_up_by_their_width_on_screen():
    assert list(table_lines(COLUMNS, inf)) == [
        "network             latency ms   why",
        "─" * 56,
        "obstacle-detector        17.09   there is no room for it",
        "深度                         2",
    ]


def test_a_narrow_terminal_wraps_sentences_and_never_breaks_an_id():
    words = sorted(word for column in COLUMNS for text in column.texts for word in text.split())
    for room in range(10, 60):
        lines = [line for line in table_lines(COLUMNS, room) if "─" not in line]
        assert sorted(" ".join(lines).split()) == words
        assert max(map(len, lines)) <= max(room, len("obstacle-detector latency there"))
