// The schedule as a Gantt chart: a row for each processor and each link at work.

import { INK, MUTED, chart, literal } from "./charts.js";
import { card, h, hint } from "./dom.js";
import { mapOf } from "./system.js";
import { BASES, counted, figure } from "./words.js";

const MOST_BARS = 4000;
const MOST_LABELLED_BARS = 400;
const MOST_LABEL_CHARACTERS = 28;
const ROW_PX = 32;
const LINK_ROW = 0.6; // of a processor's height

export function scheduleView(system, mapping) {
  const { period_ms } = mapping.schedule;
  const all = [...runBars(system, mapping), ...transferBars(system, mapping)].sort((a, b) => a.start_ms - b.start_ms);
  const bars = all.slice(0, MOST_BARS);
  const latest_ms = Math.max(...bars.map((bar) => bar.end_ms));
  // A period that is mostly empty would squeeze the work into a corner.
  const span_ms =
    all.length > MOST_BARS ? bars.at(-1).start_ms : Math.max(latest_ms, period_ms < 2 * latest_ms ? period_ms : 0);
  // What runs on past the period meets the start of the next one.
  const repeats = [];
  for (let later_ms = period_ms; later_ms && later_ms < span_ms && repeats.length < MOST_BARS; later_ms += period_ms) {
    const again = (bar) => ({
      ...bar,
      start_ms: bar.start_ms + later_ms,
      end_ms: bar.end_ms + later_ms,
      critical: false,
    });
    repeats.push(...bars.map(again).filter((bar) => bar.start_ms < span_ms));
  }

  const { rows, height } = rowsOf(system, bars);
  const layout = {
    height: height * ROW_PX + 76,
    barmode: "overlay",
    uniformtext: { mode: "hide", minsize: 11 },
    xaxis: { title: { text: "ms" }, range: [0, span_ms * 1.01 || 1] },
    yaxis: {
      tickvals: [...rows.values()],
      ticktext: [...rows.keys()].map((id) => rowLabel(system.parts.get(id))),
      ticklabelstandoff: 8,
      range: [height, 0],
      fixedrange: true,
      showgrid: false,
    },
    shapes: period_ms ? [periodLine(period_ms)] : [],
  };
  const traces = [
    { ...trace(repeats, rows, false), opacity: 0.22, hoverinfo: "skip" },
    trace(bars, rows, bars.length <= MOST_LABELLED_BARS),
  ];
  const legend = [
    period_ms && h("span", `Repeats every ${figure(period_ms)} ms`),
    bars.some((bar) => bar.critical) && h("span.key.critical", "Critical path"),
    bars.some((bar) => bar.estimated) && h("span.key.estimated", "Estimated"),
  ];
  const cut =
    all.length > MOST_BARS && hint(`Only the first ${figure(MOST_BARS)} of ${counted(all.length, "bar")} are drawn.`);
  return card("Schedule", legend, chart(traces, layout), cut);
}

function runBars(system, mapping) {
  const placements = mapOf(mapping.placements);
  const steps = (mapping.insight?.critical_path ?? []).filter((step) => step.kind === "run");
  const critical = new Set(steps.map((step) => `${step.frame} ${step.name}`));
  return mapping.schedule.runs.map(({ network, frame, start_ms, end_ms }) => {
    const { processor, precision, basis } = placements.get(network);
    return {
      part: processor,
      start_ms,
      end_ms,
      label: network,
      colour: system.colourOf(network),
      estimated: basis !== "measured",
      critical: critical.has(`${frame} ${network}`),
      about: [`${network}, frame ${frame}`, `${precision} on ${processor}, ${BASES[basis]}`],
    };
  });
}

/** Hand-overs within a board's memory take no time worth a row. */
function transferBars(system, mapping) {
  const worthARow = (id) => system.parts.get(id).can_fail || system.parts.get(id).sharing !== "unlimited";
  return mapping.schedule.transfers.flatMap(({ source, frame, to, route, start_ms, end_ms }) => {
    const about = [`${source}, frame ${frame}, sent to ${to}`, `by ${route.join(", ")}`];
    const bar = { start_ms, end_ms, about, colour: system.colourOf(source) };
    return route.filter(worthARow).map((part) => ({ part, ...bar }));
  });
}

/** By part, the middle of its row. */
function rowsOf(system, bars) {
  const working = new Set(bars.map((bar) => bar.part));
  const rows = new Map();
  let height = 0;
  for (const part of system.parts.values()) {
    if (!working.has(part.id)) continue;
    const size = part.ends ? LINK_ROW : 1;
    rows.set(part.id, height + size / 2);
    height += size;
  }
  return { rows, height };
}

function rowLabel({ id, ends }) {
  const text = literal(id.length > MOST_LABEL_CHARACTERS ? `${id.slice(0, MOST_LABEL_CHARACTERS - 1)}…` : id);
  return ends ? text : `<span style="color: ${INK}; font-weight: 600">${text}</span>`;
}

function trace(bars, rows, labelled) {
  const each = (read) => bars.map(read);
  return {
    type: "bar",
    orientation: "h",
    y: each((bar) => rows.get(bar.part)),
    base: each((bar) => bar.start_ms),
    x: each((bar) => bar.end_ms - bar.start_ms),
    width: each((bar) => (bar.label ? 0.74 : 0.26)),
    marker: {
      color: each((bar) => bar.colour),
      // A run's white edge parts it from the next. A transfer's own colour keeps the briefest one visible.
      line: {
        color: each((bar) => (bar.critical ? INK : bar.label ? "white" : bar.colour)),
        width: each((bar) => (bar.critical ? 1.5 : 0.6)),
      },
      pattern: {
        shape: each((bar) => (bar.estimated ? "/" : "")),
        fillmode: "overlay",
        fgcolor: "white",
        fgopacity: 0.28,
        size: 7,
      },
    },
    text: labelled ? each((bar) => literal(bar.label ?? "")) : undefined,
    textposition: "inside",
    insidetextanchor: "middle",
    textangle: 0,
    textfont: { color: "white", size: 11, weight: 600 },
    hoverinfo: "text",
    hovertext: each((bar) => literal(...bar.about, `${figure(bar.start_ms)} to ${figure(bar.end_ms)} ms`)),
  };
}

function periodLine(period_ms) {
  return {
    type: "line",
    x0: period_ms,
    x1: period_ms,
    yref: "paper",
    y0: 0,
    y1: 1,
    line: { color: MUTED, width: 1, dash: "dot" },
  };
}
