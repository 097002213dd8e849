// The Pareto frontier between two totals.

import { ACCENT, RULE, chart, literal } from "./charts.js";
import { card, choice, fill, h, hint, later, table } from "./dom.js";
import { estimated } from "./system.js";
import { TOTALS, amount, axisTitle, counted, few, statusBadge, statusText } from "./words.js";

/** Draws the `stored` frontier, or lets the user choose one for `solve(axes)` to find. */
export function frontierView(system, answer, { stored, solve }, open) {
  if (stored) return card("Trade-offs", null, drawn(stored, open));
  const totals = Object.keys(TOTALS).filter((total) => total in answer.totals);
  const options = totals.map((total) => [total, TOTALS[total].name]);
  const [first] = Object.keys(system.weights);
  const second = first !== "latency_ms" ? "latency_ms" : system.periodic ? "power_w" : "energy_mj";
  const axes = [choice("First total", options, first), choice("Second total", options, second)];
  const result = h("div.slot", hint("Choose two totals to see the mappings that no other beats in both."));
  const onclick = () => {
    const found = solve(axes.map((axis) => axis.value)).then((frontier) => drawn(frontier, open));
    fill(result, later(found, hint(`Solving, for up to ${system.problem.time_limit_s} s…`)));
  };
  return card("Trade-offs", [axes[0], "against", axes[1], h("button", { onclick }, "Find the frontier")], result);
}

function drawn({ axes, points, complete }, open) {
  if (!points.length) return hint("No mapping was found in time.");
  const value = (point, total) =>
    (TOTALS[total].timed && estimated(point) ? "≈ " : "") + amount(total, point.totals[total]);
  const hosts = (point) => few([...new Set(Object.values(point.placements).map((each) => each.processor))].sort(), 4);
  const name = (point) => axes.map((total) => `${TOTALS[total].name} ${value(point, total)}`).join(", ");
  const trace = {
    x: points.map((point) => point.totals[axes[0]]),
    y: points.map((point) => point.totals[axes[1]]),
    mode: "lines+markers",
    cliponaxis: false,
    line: { shape: "hv", color: RULE, width: 2 },
    marker: {
      size: 12,
      color: ACCENT,
      line: { width: 2, color: ACCENT },
      symbol: points.map(({ status }) => (status === "optimal" ? "circle" : "circle-open")),
    },
    hoverinfo: "text",
    hovertext: points.map((point) => literal(name(point), hosts(point), statusText(point.status))),
  };
  const [xaxis, yaxis] = axes.map((total) => ({ title: { text: axisTitle(total) }, rangemode: "nonnegative" }));
  const show = (point) => open(point, name(point));
  const rows = points.map((point) => [
    ...axes.map((total) => value(point, total)),
    h("button.link", { onclick: () => show(point) }, hosts(point)),
    statusBadge(point.status),
  ]);
  return [
    h(
      "div.pair",
      chart([trace], { height: 320, xaxis, yaxis }, ({ pointIndex }) => show(points[pointIndex])),
      table([...axes.map((total) => `#${TOTALS[total].name}`), "Runs on", "Status"], rows),
    ),
    hint(
      `${counted(points.length, "point")}. ${complete ? "It is proved that none is missing." : "There may be more."} Click one to open its mapping.`,
    ),
  ];
}
