"""Where the hardware goes on a page. Graphviz lays it out from sizes and numbers, and sees no text of a user's."""

from collections import Counter
from itertools import groupby
from typing import Any

import networkx as nx
import numpy as np
from pygraphviz import AGraph

from ...schemas import Document, Hardware, Link, Mapping, Problem, Workload

Size = tuple[int, int]
Box = tuple[float, float, float, float]
"""The centre's x and y, the width and the height, in pixels from the top left corner."""

POINTS_PER_INCH = 72  # Graphviz takes sizes in inches and gives places in points, which serve as pixels.
MOST_LOOPS = 30  # Links beyond a spanning tree. More are a tangle to read, and slow to lay out.
MOST_LABELLED_LINKS = 14
MOST_CHIPS = 6  # on a card. Past that they shrink to squares, which take about three rows.
HEADING_PX, ROW_PX, LETTER_PX, WIDEST_PX = 48, 24, 7, 230
LABEL_PX, BOARD_NAME_PX = (68, 20), (110, 16)


class Drawing(Document):
    """One serves a mapping and all its fallbacks, so that the parts stay where they are."""

    width: float
    height: float
    boxes: dict[str, Box]
    """By id, each processor and router, and the boards and links' labels that have a place."""
    wires: dict[str, str]
    """By link, an SVG path."""
    most_chips: int = MOST_CHIPS


def draw(problem: Problem, mapping: Mapping) -> Drawing:
    """Data flows from left to right."""
    sizes = _card_sizes(problem, mapping)
    graph, laid_out = _laid_out(sizes, _links_from_the_left(problem, mapping), _boards(problem.hardware))
    *_, width, height = _numbers(graph.graph_attr["bb"])

    def point(text: str) -> tuple[float, float]:
        x, y = _numbers(text)
        return x, round(height - y, 2)  # Graphviz counts from the bottom.

    boxes: dict[str, Box] = {part: (*point(laid_out[part]["pos"]), *size) for part, size in sizes.items()}
    for board in (board.id for board in problem.hardware.boards if board.id in laid_out):
        left, bottom, right, top = _numbers(laid_out[board]["bb"])
        boxes[board] = ((left + right) / 2, height - (bottom + top) / 2, right - left, top - bottom)
    wires = {}
    for link in (link.id for link in problem.hardware.links if link.id in laid_out):
        curve = [point(text) for text in laid_out[link]["pos"].split()]
        start, *rest = (f"{x},{y}" for x, y in curve)
        wires[link] = f"M{start} C{' '.join(rest)}"
        if label := laid_out[link]["lp"]:  # It is beside its wire, where it could be taken for another's.
            x, _ = point(label)
            boxes[link] = (x, _height_at(x, curve), *LABEL_PX)
    return Drawing(width=width, height=height, boxes=boxes, wires=wires)


def _laid_out(sizes: dict[str, Size], links: list[Link], board_of: dict[str, str]) -> tuple[AGraph, dict[str, Any]]:
    """The graph, and by id the attributes of each part in it."""
    # What joins the engines of one board needs no label, unless it can fail.
    labelled = {link.id for link in links if link.can_fail or len({board_of.get(end, end) for end in link.ends}) > 1}
    if len(labelled) > MOST_LABELLED_LINKS:
        labelled = set()
    graph: Any = AGraph(directed=True, strict=False, rankdir="LR", nodesep=0.16, nslimit=4)
    graph.graph_attr["ranksep"] = 0.3 if labelled else 1
    graph.node_attr.update(shape="box", fixedsize=True, label="")
    graph.edge_attr.update(dir="none", tailclip=False, headclip=False)  # A card may be smaller than its box.

    nodes, attributes = {part: str(number) for number, part in enumerate(sizes)}, {}
    for part, (width, height) in reversed(sizes.items()):  # Graphviz stacks them from the bottom.
        graph.add_node(nodes[part], width=width / POINTS_PER_INCH, height=height / POINTS_PER_INCH)
        attributes[part] = graph.get_node(nodes[part]).attr
    for number, link in enumerate(links):
        edge = (*map(nodes.get, link.ends), str(number))
        graph.add_edge(*edge, label=_room(*LABEL_PX) if link.id in labelled else "")
        attributes[link.id] = graph.get_edge(*edge).attr
    for number, (board, parts) in enumerate(groupby(board_of, board_of.__getitem__)):
        cluster = graph.add_subgraph(name=f"cluster{number}", label=_room(*BOARD_NAME_PX), margin=10)
        cluster.add_nodes_from(map(nodes.get, parts))
        attributes[board] = cluster.graph_attr
    graph.layout("dot")
    return graph, attributes


def _card_sizes(problem: Problem, mapping: Mapping) -> dict[str, Size]:
    """With a row to spare, for what a failure brings. The page stretches the drawing if a card needs more."""
    application, hardware = problem.application, problem.hardware
    tasks = Workload(application).tasks
    placed = {(place.processor, tasks[task].network.id) for task, place in mapping.placements.items()}
    chips = Counter([sensor.at for sensor in application.sensors] + [processor for processor, _ in placed])
    letters = max(len(each.id) for each in (*application.sensors, *application.networks, *hardware.processors))
    width = min(WIDEST_PX, 100 + LETTER_PX * letters)
    return {
        part.id: (width, HEADING_PX + ROW_PX * (chips[part.id] + 1 if chips[part.id] <= MOST_CHIPS else 3))
        for part in hardware.processors
    } | {part.id: (min(WIDEST_PX, 32 + LETTER_PX * len(part.id)), HEADING_PX) for part in hardware.routers}


def _links_from_the_left(problem: Problem, mapping: Mapping) -> list[Link]:
    """The links to draw, each from its end that is nearer to the sensors. If there are too many, those in use win."""
    hardware, used = problem.hardware, set(mapping.carried)
    network = nx.MultiGraph()
    network.add_nodes_from([sensor.at for sensor in problem.application.sensors] + [p.id for p in hardware.processors])
    for link in hardware.links:
        network.add_edge(*link.ends, link.id, weight=link.id not in used)
    order: dict[str, int] = {}
    for start in network:
        if start not in order:
            order |= {node: number for number, node in enumerate(nx.bfs_tree(network, start))}
    drawn = {id for *_, id in nx.minimum_spanning_edges(network, data=False)}
    loops = sorted((link.id for link in hardware.links if link.id not in drawn), key=lambda id: id not in used)
    drawn.update(loops[:MOST_LOOPS])
    return [link.but(ends=sorted(link.ends, key=order.__getitem__)) for link in hardware.links if link.id in drawn]


def _boards(hardware: Hardware) -> dict[str, str]:
    """By processor or router, the board around it. A board that overlaps a smaller one is not drawn."""
    nodes, board_of = {node.id for node in (*hardware.processors, *hardware.routers)}, {}
    members = {board.id: hardware.within([board.id]) & nodes for board in hardware.boards}
    for board in sorted(members, key=lambda board: len(members[board])):
        if members[board].isdisjoint(board_of):
            board_of |= dict.fromkeys(sorted(members[board]), board)
    return board_of


def _height_at(x: float, curve: list[tuple[float, float]]) -> float:
    """Of cubic Bézier curves, end to end, that run from left to right."""
    t = np.linspace(0, 1, 20)[:, None]
    bernstein = np.hstack([(1 - t) ** 3, 3 * (1 - t) ** 2 * t, 3 * (1 - t) * t**2, t**3])
    xs, ys = np.vstack([bernstein @ curve[start : start + 4] for start in range(0, len(curve) - 1, 3)]).T
    return round(float(np.interp(x, xs, ys)), 2)


def _room(width: int, height: int) -> str:
    """A blank label of that size. Text would make Graphviz load fonts."""
    return f'<<table border="0" cellspacing="0"><tr><td width="{width}" height="{height}"></td></tr></table>>'


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]
