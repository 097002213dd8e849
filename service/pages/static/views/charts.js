// Plotly, in the pages' own style.

import { h } from "./dom.js";

export const [INK, MUTED, RULE, ACCENT] = ["ink", "muted", "rule", "accent"].map((name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`),
);

const AXIS = { gridcolor: "#eef0f4", linecolor: RULE, zeroline: false, automargin: true };
const CONFIG = { displaylogo: false, modeBarButtons: [["autoScale2d", "toImage"]], showTips: false };

/** Plotly reads labels and hovers as a dialect of HTML. Lines given to it through here are shown as they are. */
export const literal = (...lines) =>
  lines.map((line) => line.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;")).join("<br>");

/** The dashboard does not hold up its first page for the library. */
const loaded = new Promise((resolve) =>
  window.Plotly ? resolve() : document.getElementById("plotly").addEventListener("load", resolve),
);

/** A chart that follows the width of its place, and is drawn after the page around it. */
export function chart(traces, layout, onClick) {
  const element = h("div.chart", { style: `height: ${layout.height}px` });
  const styled = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: MUTED },
    hoverlabel: { bgcolor: INK, bordercolor: INK, font: { color: "white" }, align: "left" },
    margin: { l: 8, r: 16, t: 24, b: 8 },
    hovermode: "closest",
    showlegend: false,
    ...layout,
    xaxis: { ...AXIS, ...layout.xaxis },
    yaxis: { ...AXIS, ...layout.yaxis },
  };
  const observer = new ResizeObserver(async () => {
    await loaded;
    await new Promise((resolve) => setTimeout(resolve));
    if (!element.isConnected) {
      observer.disconnect();
      return Plotly.purge(element);
    }
    if (element.data) return Plotly.relayout(element, { width: element.clientWidth });
    await Plotly.newPlot(element, traces, { ...styled, width: element.clientWidth }, CONFIG);
    if (onClick) element.on("plotly_click", ({ points: [point] }) => onClick(point));
  });
  observer.observe(element);
  return element;
}
