// The hardware graph, with a mapping's networks on it. Its layout comes from drawing.py.

import { h, inParts, meter, svg } from "./dom.js";
import { mapOf } from "./system.js";
import { BASES, bandwidth, counted, figure, latency, percent, short } from "./words.js";

const SMALLEST_ZOOM = 0.72;
const SLACK_PX = 8; // of the gap between two boxes, which a card may take

/** For a fallback, `before` is the mapping that it replaces. Parts are buttons if there is an `onPart`. */
export function hardwareView(system, mapping, { before, onPart } = {}) {
  const { hardware, application } = system.problem;
  const [lost, used, spare] = [system.lostIn(mapping), new Set(mapping.parts), new Set(mapping.spares)];
  const [moved, reduced, givenUp] = [mapping.moved, mapping.reduced, mapping.given_up].map((ids) => new Set(ids));
  const hosted = (placements) => Map.groupBy(Object.entries(placements), ([, { processor }]) => processor);
  const [now, earlier] = [hosted(mapping.placements), hosted(before?.placements ?? {})];
  const sensorsAt = Map.groupBy(application.sensors, (sensor) => sensor.at);
  const times = (mapping.insight?.utilisation ?? []).filter((load) => load.capacity === "time");
  const busy = new Map(times.map((load) => [load.part, load.share]));
  const modes = mapOf(mapping.modes);

  const states = ({ id }) => (lost.has(id) ? { lost: true } : { idle: !used.has(id), spare: spare.has(id) });

  function partButton(selector, part, title, ...content) {
    const attributes = { "data-part": part.id, "aria-pressed": `${lost.has(part.id)}`, disabled: !onPart };
    const onclick = (event) => onPart(part.id, event.shiftKey);
    return h(`button.${selector}`, { ...attributes, title, is: states(part), onclick }, content);
  }

  /** The streams of a network that fare alike share one chip. */
  function chips(placements, fateOf) {
    const key = ([task, { variant }]) => JSON.stringify([system.networkOf(task), variant, fateOf(task)]);
    return [...Map.groupBy(placements, key).values()].map((like) => {
      const [[task, placement]] = like;
      const title = `${task} as ${short(placement.variant)}: ${latency(placement)}, ${BASES[placement.basis]}`;
      const is = { estimated: placement.basis !== "measured", ...fateOf(task) };
      return h(
        "span.chip",
        { title, is, style: `--colour: ${system.colourOf(task)}` },
        h("span.name", like.length > 1 ? `${system.networkOf(task)} ×${like.length}` : task),
        h("small", placement.precision),
      );
    });
  }

  function sensorChip({ id, rate_hz, streams }) {
    const name = h("span.name", streams > 1 ? `${id} ×${streams}` : id);
    const is = { gone: givenUp.has(id) };
    return h(
      "span.chip.sensor",
      { title: `${id}: a sensor`, is },
      name,
      rate_hz && h("small", `${figure(rate_hz)} Hz`),
    );
  }

  function node(part) {
    const left = (earlier.get(part.id) ?? []).filter(
      ([task]) => moved.has(task) || !Object.hasOwn(mapping.placements, task),
    );
    const load = used.has(part.id) && busy.get(part.id);
    const remark = lost.has(part.id) ? "down" : spare.has(part.id) ? "spare" : load && `${percent(load, 0)} busy`;
    const [sensors, placed] = [sensorsAt.get(part.id) ?? [], now.get(part.id) ?? []];
    const fate = (task) => ({ moved: moved.has(task), reduced: reduced.has(system.networkOf(task)) });
    const all = [...sensors.map(sensorChip), ...chips(placed, fate), ...chips(left, () => ({ gone: true }))];
    const crowded = all.length > system.drawing.most_chips;
    const counts = [
      sensors.length > 0 && counted(sensors.length, "sensor"),
      placed.length > 0 && counted(placed.length, "network"),
    ];
    return partButton(
      part.precisions ? "node" : "node.router",
      part,
      `${part.id}: ${part.precisions ? Object.keys(part.precisions).join(", ") : "a router"}`,
      h("span.heading", h("strong", part.id), h("small", remark || null)),
      load > 0 && meter(load),
      h("span.chips", { is: { crowded } }, all),
      crowded && h("small", counts.filter(Boolean).join(", ")),
    );
  }

  const linkTitle = (link) => `${link.id}: ${link.ends.join(" to ")}, ${bandwidth(link.bandwidth_mbps)}`;
  const linkPill = (link, text) => partButton("pill", link, linkTitle(link), text);

  /** The second path is wide and clear, for the pointer. */
  function wire(link) {
    const onclick = (event) => onPart?.(link.id, event.shiftKey);
    const d = wires.get(link.id);
    return (
      d &&
      svg(
        "g",
        { onclick, is: states(link) },
        svg("title", linkTitle(link)),
        svg("path", { d }),
        svg("path.reach", { d }),
      )
    );
  }

  function boardButton(selector, board) {
    const mode = modes.has(board.id) && h("small", `${modes.get(board.id)} mode`);
    return partButton(selector, board, board.parts.join(", "), h("strong", board.id), mode);
  }

  const { drawing } = system;
  const [boxes, wires] = [mapOf(drawing.boxes), mapOf(drawing.wires)];
  const boxed = (parts, draw) =>
    parts.filter(({ id }) => boxes.has(id)).map((part) => [boxes.get(part.id), draw(part)]);
  const graph = canvas(
    drawing,
    boxed(hardware.boards, (board) => h("div.board", { is: states(board) }, boardButton("heading", board))),
    hardware.links.map(wire),
    boxed([...hardware.processors, ...hardware.routers], node),
    boxed(hardware.links, (link) => linkPill(link, bandwidth(link.bandwidth_mbps))),
  );
  const listed = (heading, parts, draw) =>
    parts.length > 0 && inParts(parts, 24, (some) => h("div.pills", h("small", heading), some.map(draw)));
  const shared = hardware.boards.filter(({ id }) => !boxes.has(id));
  const unlabelled = hardware.links.filter(({ id, can_fail }) => !boxes.has(id) && (can_fail || !wires.has(id)));
  return h(
    "div.hardware",
    graph,
    listed("Shared:", shared, (board) => boardButton("pill", board)),
    listed(
      wires.size < hardware.links.length ? `Links, of which ${wires.size} are drawn:` : "Links:",
      unlabelled.sort((one, other) => used.has(other.id) - used.has(one.id)),
      (link) => linkPill(link, link.id),
    ),
  );
}

/** Puts each element in its box. The whole shrinks a little to fit the page, and grows taller to fit its cards. */
function canvas({ width, height }, boards, wires, cards, labels) {
  const placed = ([[x, y, across, down], element]) =>
    h(
      "div.box",
      { style: `left: ${x}px; top: ${(100 * y) / height}%; width: ${across}px; height: ${(100 * down) / height}%` },
      element,
    );
  const lines = svg("svg.wires", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" }, wires);
  const graph = h(
    "div.graph",
    { style: `width: ${width}px` },
    boards.map(placed),
    lines,
    [...cards, ...labels].map(placed),
  );
  const ruler = h("div"); // as wide as the place, and of a height that never changes
  new ResizeObserver(() => {
    const stretch = Math.max(1, ...cards.map(([[, , , down], card]) => (card.offsetHeight - SLACK_PX) / down));
    graph.style.height = `${height * stretch}px`;
    graph.style.zoom = Math.max(SMALLEST_ZOOM, Math.min(1, (ruler.clientWidth - 4) / width));
  }).observe(ruler);
  return h("div.scroll", ruler, graph);
}
