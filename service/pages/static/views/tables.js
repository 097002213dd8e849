// A mapping in figures: its placements, and how tight it is.

import { badge, card, h, hint, inParts, meter, table } from "./dom.js";
import { BASES, bandwidth, figure, latency, percent, short } from "./words.js";

const CAPACITIES = new Map([
  ["time", ["time", "ms"]],
  ["memory_mib", ["memory", "MiB"]],
  ["weight_memory_kib", ["weights", "KiB"]],
  ["max_power_w", ["peak power", "W"]],
]);

export const networkName = (system, task) => h("span.swatch", { style: `--colour: ${system.colourOf(task)}` }, task);

export function placementsView(system, mapping) {
  const slack = new Map(mapping.insight?.slack.map((each) => [each.network, each]));
  const score = (share) => (share === null ? null : percent(share));
  const row = ([task, placement]) => [
    networkName(system, task),
    placement.processor,
    short(placement.variant),
    placement.precision,
    latency(placement),
    badge(BASES[placement.basis], placement.basis === "measured" ? "plain" : "warn"),
    score(placement.accuracy),
    score(placement.test_accuracy),
    slack.has(task) && gauge(slack.get(task).response_ms, slack.get(task).deadline_ms, "ms"),
  ];
  const headings = [
    "Network",
    "Processor",
    "Variant",
    "Runs at",
    "#Latency",
    "Basis",
    "#Planned accuracy",
    "#On the test set",
    "Deadline",
  ];
  const draw = (placements) => table(headings, placements.map(row));
  return card("Placement", null, inParts(Object.entries(mapping.placements), 16, draw));
}

export function insightView({ utilisation, contributions, binding, slowdown_margin }) {
  const loads = utilisation.filter((load) => load.used).sort((one, other) => other.share - one.share);
  const loadRow = ({ part, capacity, used, available, share }) => {
    const [name, unit] = CAPACITIES.get(capacity) ?? [capacity, ""];
    const text = capacity === "bandwidth" ? `${bandwidth(used)} of ${bandwidth(available)}` : undefined;
    return [part, name, gauge(used, available, unit, text), percent(share, 0)];
  };
  const contributionRow = ({ name, total, share }) => [name, total, h("span.gauge", meter(share)), percent(share, 0)];
  const margin =
    slowdown_margin !== null && `The networks may run ${percent(slowdown_margin)} slower before a frame is late.`;
  return h(
    "div.pair",
    card(
      "Loads",
      null,
      inParts(loads, 7, (some) => table(["Part", "Capacity", "Taken", "#"], some.map(loadRow))),
      margin && hint(margin),
    ),
    card(
      "What sets the objective",
      null,
      inParts(contributions, 5, (some) => table(["Source", "Total", "Share", "#"], some.map(contributionRow))),
      binding.length > 0 && [h("h3", "What binds"), inParts(binding, 3, reasonsList)],
    ),
  );
}

export function reasonsList(reasons) {
  return h(
    "ul.reasons",
    reasons.map(({ path, message }) => h("li", message, h("code", path))),
  );
}

function gauge(used, available, unit, text = `${figure(used)} of ${figure(available)} ${unit}`) {
  const share = available ? used / available : 0;
  return h("span.gauge", meter(share, { budget: true }), text);
}
