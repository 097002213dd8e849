// Why a problem is infeasible, and what would mend it.

import { card, fault, h, hint } from "./dom.js";
import { reasonsList } from "./tables.js";

/** With `applyFix`, each fix has a button. */
export function conflictView({ reasons, fixes }, applyFix) {
  const item = (fix) => {
    const onclick = ({ target }) => applyFix(fix).catch((error) => target.closest("li").after(fault(error)));
    const setting = h("code", `${fix.path} = ${JSON.stringify(fix.value)}`);
    return h("li", h("div", fix.message, setting), applyFix && h("button.primary", { onclick }, "Apply"));
  };
  return h(
    "div.pair",
    card("These conflict", null, reasonsList(reasons)),
    card(
      "Any one of these mends it",
      null,
      fixes.length ? h("ul.reasons.fixes", fixes.map(item)) : hint("No single change was found that mends it."),
    ),
  );
}
