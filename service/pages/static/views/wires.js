// The links of the hardware graph, drawn between cards once the browser has laid those out.

import { fill, h, svg } from "./dom.js";

const PARALLEL_GAP_PX = 26;
const ARC_STEP_PX = 22;
const LABEL_PLACES = [0.5, 0.36, 0.64, 0.24, 0.76]; // along a curve, best first

/**
 * Each wire is `{ends: [element, element], states, label}`, where an end lies in a `.group` of a `.column`.
 * In a `compact` graph the labels shrink to dots.
 */
export function withWires(columns, hubColumn, wires, compact) {
  const [lines, labels] = [svg("svg.wires"), h("div.labels")];
  const graph = h("div.graph", { is: { compact } }, lines, columns, labels);
  const place = (end) => {
    const group = end.closest(".group");
    const column = columns.indexOf(group.parentElement);
    return { end, group, column, row: [...columns[column].children].indexOf(group) };
  };
  const routes = wires.map((wire) => wire.ends.map(place).sort((a, b) => a.column - b.column || a.row - b.row));

  // A link within a column is an arc on its outer side, which needs room.
  const outward = (column) => (column < hubColumn ? -1 : 1);
  const reach = ([from, to]) => (from.column === to.column ? ARC_STEP_PX * (to.row - from.row) : 0);
  columns.forEach((column, index) => {
    const widest = routes.reduce((most, route) => Math.max(most, route[0].column === index ? reach(route) : 0), 0);
    column.style[outward(index) < 0 ? "marginLeft" : "marginRight"] = `${widest && widest + ARC_STEP_PX / 2}px`;
  });

  function curveOf([from, to], origin, shift) {
    const point = ({ end, group }, side) => {
      const [box, card] = [end.getBoundingClientRect(), group.getBoundingClientRect()];
      return [(side < 0 ? card.left : card.right) - origin.left, box.top + box.height / 2 - origin.top];
    };
    const arc = from.column === to.column;
    const side = arc ? outward(from.column) : 1;
    const [[x1, y1], [x2, y2]] = [point(from, side), point(to, arc ? side : -1)];
    // The middle of a Bézier curve goes three quarters of the way to its control points.
    const x = arc ? x1 + (side * reach([from, to]) * 4) / 3 : (x1 + x2) / 2;
    const lift = (shift * 4) / 3;
    const at = (t) => [bezier([x1, x, x, x2], t), bezier([y1, y1 + lift, y2 + lift, y2], t)];
    return { at, path: `M${x1} ${y1} C${x} ${y1 + lift} ${x} ${y2 + lift} ${x2} ${y2}` };
  }

  function draw() {
    const origin = graph.getBoundingClientRect();
    const pairs = Map.groupBy(routes, (route) => route.map(({ column, row }) => [column, row]).join());
    const shifts = new Map(
      [...pairs.values()].flatMap((like) => like.map((route, i) => [route, i - (like.length - 1) / 2])),
    );
    const curves = routes.map((route) => curveOf(route, origin, shifts.get(route) * PARALLEL_GAP_PX));
    fill(
      lines,
      curves.map(({ path }, i) => svg("path", { d: path, is: wires[i].states })),
    );
    placeLabels(
      wires.map((wire) => wire.label),
      curves,
    );
  }

  wires.forEach((wire, i) => wire.label.classList.toggle("dot", compact || reach(routes[i]) > 0));
  fill(
    labels,
    wires.map((wire) => wire.label),
  );
  new ResizeObserver(draw).observe(graph);
  return graph;
}

/** Each label slides along its curve until it covers no other, if it can. */
function placeLabels(labels, curves) {
  const sizes = labels.map((label) => ({ width: label.offsetWidth, height: label.offsetHeight }));
  const overlap = (a, b) =>
    2 * Math.abs(a.x - b.x) < a.width + b.width && 2 * Math.abs(a.y - b.y) < a.height + b.height;
  const placed = [];
  labels.forEach((label, i) => {
    const boxes = LABEL_PLACES.map(curves[i].at).map(([x, y]) => ({ x, y, ...sizes[i] }));
    const box = boxes.find((each) => !placed.some((other) => overlap(each, other))) ?? boxes[0];
    Object.assign(label.style, { left: `${box.x}px`, top: `${box.y}px` });
    placed.push(box);
  });
}

const bezier = ([a, b, c, d], t) => (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t ** 2 * c + t ** 3 * d;
