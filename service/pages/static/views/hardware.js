// The hardware graph, with a mapping's networks on it.

import { h, meter } from "./dom.js";
import { columnsOf, groupsOf } from "./layout.js";
import { mapOf } from "./system.js";
import { withWires } from "./wires.js";
import { BASES, bandwidth, counted, figure, latency, percent, short } from "./words.js";

const MOST_NAMED_CHIPS = 8;
const MOST_LABELLED_LINKS = 14;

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
  const elements = new Map();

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
    const crowded = all.length > MOST_NAMED_CHIPS;
    const counts = [sensors.length > 0 && counted(sensors.length, "sensor"), counted(placed.length, "network")];
    const element = partButton(
      part.precisions ? "node" : "node.router",
      part,
      `${part.id}: ${part.precisions ? Object.keys(part.precisions).join(", ") : "a router"}`,
      h("span.heading", h("strong", part.id), h("small", remark || null)),
      load > 0 && meter(load),
      h("span.chips", { is: { crowded } }, all),
      crowded && h("small", counts.filter(Boolean).join(", ")),
    );
    elements.set(part.id, element);
    return element;
  }

  const linkTitle = (link) => `${link.id}: ${link.ends.join(" to ")}, ${bandwidth(link.bandwidth_mbps)}`;
  const boardButton = (selector, board) =>
    partButton(
      selector,
      board,
      board.parts.join(", "),
      h("strong", board.id),
      modes.has(board.id) && h("small", `${modes.get(board.id)} mode`),
    );

  const groupOf = groupsOf(system);
  const owner = ({ ends: [one, other] }) => (groupOf.get(one) === groupOf.get(other) ? groupOf.get(one) : "between");
  const links = Map.groupBy(hardware.links, owner);

  function group(each) {
    if (!each.board) return h("div.group", node(each.nodes[0]));
    const inner = (links.get(each) ?? []).filter((link) => link.can_fail);
    return h(
      "div.group.board",
      { is: states(each.board) },
      boardButton("heading", each.board),
      h("div.nodes", each.nodes.map(node)),
      h(
        "div.pills",
        inner.map((link) => partButton("pill", link, linkTitle(link), link.id)),
      ),
    );
  }

  const { columns, hubColumn } = columnsOf(groupOf, hardware.links, application.sensors);
  const drawn = columns.map((groups) => h("div.column", groups.map(group)));
  const wires = (links.get("between") ?? []).map((link) => ({
    ends: link.ends.map((end) => elements.get(end)),
    states: states(link),
    label: partButton("pill", link, linkTitle(link), bandwidth(link.bandwidth_mbps)),
  }));
  const carded = new Set([...groupOf.values()].map((each) => each.board));
  const others = hardware.boards.filter((board) => !carded.has(board));
  return h(
    "div.hardware",
    h("div.scroll", withWires(drawn, hubColumn, wires, wires.length > MOST_LABELLED_LINKS)),
    others.length > 0 &&
      h(
        "div.pills",
        h("small", "Shared:"),
        others.map((board) => boardButton("pill", board)),
      ),
  );
}
