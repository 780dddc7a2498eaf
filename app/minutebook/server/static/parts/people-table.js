// Each person's part of a bill, where it has several.

import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { amountsOf } from "../core/money.js";

/** @import { PersonTotals } from "../core/types.js" */

/** @param {PersonTotals[]} people */
export function peopleTable(people) {
  if (people.length < 2) return null;
  const columns = ["Person", "Billed", "Amount"].map((name) => h("th", { scope: "col" }, name));
  const lines = people.map(({ person, totals }) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, h("bdi", {}, person)),
      h("td", {}, duration(totals.billed_minutes)),
      h("td", {}, amountsOf(totals).join(" + ") || "–"),
    ),
  );
  const table = h("table.effects", {}, h("thead", {}, h("tr", {}, columns)), h("tbody", {}, lines));
  return h("details.tickets", {}, h("summary", {}, "By person"), table);
}
