// Each person's part of a bill, where it has several.

import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { amountsOf } from "../core/money.js";
import { folded } from "./elements.js";
import { table, tableRow } from "./tables.js";

/** @import { PersonTotals } from "../core/types.js" */

/** @param {PersonTotals[]} people */
export function peopleTable(people) {
  if (people.length < 2) return null;
  const lines = people.map(({ person, totals }) =>
    tableRow(h("bdi", {}, person), duration(totals.billed_minutes), amountsOf(totals).join(" + ") || "–"),
  );
  return folded("tickets", "By person", table(["Person", "Billed", "Amount"], lines));
}
