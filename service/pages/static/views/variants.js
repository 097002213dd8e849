// A model's variants: accuracy against size, and the widths of one of them by layer.

import { ACCENT, MUTED, RULE, chart, literal } from "./charts.js";
import { badge, card, fill, h, hint, table } from "./dom.js";
import { byId } from "./system.js";
import { counted, figure, percent, short } from "./words.js";

const TEST_COLOUR = "#e08a2e";

/** The `stored` variants share a model and a data set. `placed` has the ids of those that a mapping uses. */
export function variantsView(title, stored, { placed = new Set(), actions = () => null } = {}) {
  const variants = [...byId(stored).values()].sort((one, other) => one.report.weight_kib - other.report.weight_kib);
  const layers = h("div.slot");
  const show = ({ id, report }) =>
    fill(
      layers,
      h("h3", `Bits by layer: ${short(id)}`),
      layersChart(report.layers),
      report.warnings.map((warning) => hint(warning)),
    );
  show(variants.find(({ id }) => placed.has(id)) ?? variants[0]);

  const row = (variant) => {
    const { precision, weight_bits, weight_kib, accuracy, test, missed } = variant.report;
    return [
      [
        h("button.link", { onclick: () => show(variant) }, short(variant.id)),
        placed.has(variant.id) && badge("placed", "busy"),
        missed && badge("misses its accuracy", "bad"),
      ],
      precision,
      figure(weight_bits),
      figure(weight_kib),
      percent(accuracy),
      test && `${percent(test.accuracy)} (${test.interval.map((end) => percent(end)).join(" to ")})`,
      actions(variant),
    ];
  };
  const headings = ["Variant", "Precision", "#Bits a weight", "#KiB", "#Validation", "#Test (95% interval)", "#"];
  const curve = h("div.slot", h("h3", "Accuracy against size"), accuracyChart(variants, show));
  return card(
    title,
    counted(variants.length, "variant"),
    h("div.pair", curve, layers),
    table(headings, variants.map(row)),
  );
}

function accuracyChart(variants, show) {
  const series = (name, color, some, score) => ({
    name,
    x: some.map(({ report }) => report.weight_kib),
    y: some.map(({ report }) => 100 * score(report)),
    customdata: some.map((variant) => variants.indexOf(variant)),
    mode: "markers",
    marker: { size: 10, color },
    hoverinfo: "text",
    hovertext: some.map(({ id, report }) =>
      literal(
        `${short(id)}: ${figure(report.weight_bits)} bits, ${figure(report.weight_kib)} KiB`,
        `${name} ${percent(score(report))}`,
      ),
    ),
  });
  const tested = variants.filter(({ report }) => report.test);
  const reach = (end) => tested.map(({ report: { test } }) => 100 * Math.abs(test.interval[end] - test.accuracy));
  const error_y = { array: reach(1), arrayminus: reach(0), color: TEST_COLOUR, thickness: 1, width: 3 };
  const float = 100 * variants[0].report.float_accuracy;
  const layout = {
    ...legendAbove,
    xaxis: { title: { text: "Packed weights (KiB)" }, type: "log", minorloglabels: "complete" },
    yaxis: {
      title: { text: variants[0].report.metric === "agreement" ? "Agreement with the model" : "Accuracy" },
      ticksuffix: "%",
    },
    shapes: [
      {
        type: "line",
        name: "Float, validation",
        showlegend: true,
        xref: "paper",
        x0: 0,
        x1: 1,
        y0: float,
        y1: float,
        line: { color: MUTED, width: 1, dash: "dot" },
      },
    ],
  };
  const traces = [
    series("Validation", ACCENT, variants, (report) => report.accuracy),
    { ...series("Test", TEST_COLOUR, tested, (report) => report.test.accuracy), error_y },
  ];
  return chart(traces, layout, ({ customdata }) => show(variants[customdata]));
}

function layersChart(layers) {
  const series = (name, color, field) => ({
    type: "bar",
    name,
    x: layers.map((_, index) => index + 1),
    y: layers.map((layer) => layer[field]),
    marker: { color },
    hoverinfo: "text",
    hovertext: layers.map((layer) =>
      literal(layer.name, `${layer.operator}, ${counted(layer.weights, "weight")}`, `${name}: ${layer[field]} bits`),
    ),
  });
  const layout = {
    ...legendAbove,
    xaxis: { title: { text: "Layer" }, dtick: Math.ceil(layers.length / 16) },
    yaxis: { title: { text: "Bits" } },
  };
  return chart([series("Weights", ACCENT, "weight_bits"), series("Input", RULE, "activation_bits")], layout);
}

const legendAbove = { height: 280, showlegend: true, legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" } };
