from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from fatbit.schemas import Mapping, Problem, validated
from fatbit.service.pages.drawing import MOST_LOOPS, draw


def problem_of(count, pairs, boards=()):
    """Its ids would be markup or syntax to Graphviz."""
    ids = [f'<b>"{number}\\' for number in range(count)]
    hardware = {
        "processors": [{"id": id, "precisions": {"int8": {}}} for id in ids],
        "links": [{"id": f"l{n}", "ends": [ids[a], ids[b]], "bandwidth_mbps": 1} for n, (a, b) in enumerate(pairs)],
        "boards": [{"id": f"b{n}", "parts": [ids[each] for each in sorted(on)]} for n, on in enumerate(boards)],
    }
    network = {"id": "n", "variants": [{"id": "v", "precision": "int8", "latency_ms": {ids[0]: 1}}]}
    return validated(Problem, {"hardware": hardware, "application": {"networks": [network]}})


def covers(box, x, y):
    return 2 * abs(box[0] - x) < box[2] and 2 * abs(box[1] - y) < box[3]


NODE = st.integers(0, 7)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(NODE, min_size=2, max_size=2, unique=True), max_size=20),
    st.lists(st.sets(NODE, min_size=1, max_size=4), max_size=3),
)
def test_cards_stand_apart_on_their_own_boards_and_wires_join_their_ends(pairs, boards):
    hardware = (problem := problem_of(8, pairs, boards)).hardware
    drawing = draw(problem, Mapping(status="unknown"))
    cards = {processor.id: drawing.boxes[processor.id] for processor in hardware.processors}
    for one, other in combinations(cards.values(), 2):
        assert not covers((*one[:2], one[2] + other[2], one[3] + other[3]), *other[:2])
    for board in hardware.boards:
        if box := drawing.boxes.get(board.id):
            assert {id for id, card in cards.items() if covers(box, *card[:2])} == set(board.parts)
    for link in hardware.links:
        first, *_, last = drawing.wires[link.id].removeprefix("M").split()
        tips = [[float(number) for number in tip.split(",")] for tip in (first, last)]
        assert {id for id, card in cards.items() for tip in tips if covers(card, *tip)} == set(link.ends)


def test_of_a_dense_mesh_the_links_in_use_are_drawn_and_a_few_more():
    problem = problem_of(30, combinations(range(30), 2))
    used = [link.id for link in problem.hardware.links[-20:]]
    wires = draw(problem, Mapping(status="feasible", parts=used)).wires
    assert set(used) <= wires.keys() and len(wires) == 29 + MOST_LOOPS
