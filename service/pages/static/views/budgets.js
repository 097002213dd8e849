// A mapping's totals against their limits.

import { h, meter } from "./dom.js";
import { estimated } from "./system.js";
import { TOTALS, amount, figure, percent } from "./words.js";

const TIGHT = 0.9;

/** `answer` says which figures are unknown, and is what any other mapping is compared with. */
export function budgetsView(system, mapping, answer) {
  const tiles = Object.keys(TOTALS).filter((total) => total in mapping.totals).map((total) => {
    const { name, unit, timed, carried } = TOTALS[total];
    const [value, limit, lacks] = [mapping.totals[total], system.limitIn(mapping, total), answer.incomplete[total]];
    const weighed = system.weights[total] > 0;
    if (!value && !answer.totals[total] && limit === null && !lacks && !weighed) return null;

    const guessed = timed && estimated(mapping);
    const owned = carried ? ownedAmount(system, mapping, total) : 0;
    const share = limit ? (value - owned) / limit : 0;
    const change = value - answer.totals[total];
    return h(
      "div.tile",
      { "data-total": total, is: { weighed } },
      h("div.heading", h("span", name), weighed && h("small", "minimised")),
      h(
        "div.value",
        h("strong", lacks ? "≥ " : guessed ? "≈ " : "", figure(value)),
        h("span", unit),
        Math.abs(change) > 1e-9 && h("small.change", `${change > 0 ? "+" : "−"}${figure(Math.abs(change))}`),
      ),
      limit !== null && meter(share, { tight: share > TIGHT, estimated: guessed }),
      limit !== null && h("small", `${percent(share, 0)} of ${amount(total, limit)}`, owned > 0 && ", without what is owned"),
      guessed && h("small.caveat", "From estimated latencies"),
      lacks && h("small.caveat", { title: lacks.join("\n") }, `Lacks ${lacks.length === 1 ? "a figure" : `${lacks.length} figures`}`),
    );
  });
  return h("section.tiles", { "aria-label": "Budgets" }, tiles);
}

function ownedAmount(system, mapping, total) {
  const aboard = [...mapping.parts, ...(mapping.spares ?? [])].filter((id) => system.problem.owned.includes(id));
  return aboard.reduce((sum, id) => sum + (Number(system.parts.get(id)[total]) || 0), 0);
}
