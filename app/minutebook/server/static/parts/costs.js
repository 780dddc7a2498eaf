// Tokens and their cost, in words and in a table.

import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { whoseTime } from "../core/people.js";
import { table } from "./elements.js";
import { tiesHint } from "./stats.js";

/** @import { Content } from "../core/dom.js" */
/** @import { UsageRow, Spending } from "../core/types.js" */

export const LIST_PRICE = "A list price, which subscribers don't pay";

const dollars = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const inFull = new Intl.NumberFormat("en-GB");
const inShort = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} count */
export const tokens = (count) => inShort.format(count);

/** @param {Spending} sum */
export const allTokens = (sum) =>
  sum.input_tokens + sum.cache_read_tokens + sum.cache_write_tokens + sum.output_tokens;

/**
 * What has no price never looks free, and neither does a fraction of a cent.
 *
 * @param {{ cost_usd: string | null, unpriced_requests: number, underpriced_requests?: number }} of
 */
export function cost({ cost_usd, unpriced_requests, underpriced_requests }) {
  const amount = Number(cost_usd);
  if (unpriced_requests && !amount) return "Unpriced";
  const text =
    amount > 0 && amount < 0.005 ? "<$0.01" : dollars.format(/** @type {`${number}`} */ (cost_usd));
  return unpriced_requests || underpriced_requests ? `${text}+` : text;
}

/** @typedef {[classes: string, label: string, text: (sum: Spending) => string]} Column */

/** @type {Column[]} */
const TOKEN_COLUMNS = [
  [".on-wide", "Requests", (sum) => inFull.format(sum.requests)],
  [".on-wide", "Input", (sum) => inFull.format(sum.input_tokens)],
  [".on-wide", "Cache read", (sum) => inFull.format(sum.cache_read_tokens)],
  [".on-wide", "Cache write", (sum) => inFull.format(sum.cache_write_tokens)],
  [".on-wide", "Output", (sum) => inFull.format(sum.output_tokens)],
  [".on-narrow", "Tokens", (sum) => inFull.format(allTokens(sum))],
];
/** @type {Column} */
const COST_COLUMN = ["", "Cost", cost];

/**
 * Where there is time beside them, or on a narrow screen, there is room only for the sum of the tokens.
 *
 * @param {string} keyLabel
 * @param {{ rows: UsageRow[], totals: Spending }} report
 * @param {(row: UsageRow) => Content} nameOf
 */
export function usageTable(keyLabel, { rows, totals }, nameOf) {
  /** @type {Column[]} */
  const withTime = [
    ["", whoseTime(), (sum) => duration(Math.round(sum.focus_minutes ?? 0))],
    ["", "Agents", (sum) => duration(sum.agent_minutes ?? 0)],
    [".on-wide", "Tokens", (sum) => inFull.format(allTokens(sum))],
  ];
  const columns = [...(totals.focus_minutes === null ? TOKEN_COLUMNS : withTime), COST_COLUMN];
  /** @type {(key: string, name: Content, sum: Spending) => Content} */
  function line(key, name, sum) {
    const cells = columns.map(([shown, , text]) => h(`td${shown}`, {}, text(sum)));
    return h("tr", { key }, h("th", { scope: "row" }, name), cells);
  }
  /** @type {[label: string, classes: string][]} */
  const heads = columns.map(([shown, label]) => [label, shown]);
  const body = rows.map((row) => line(`${row.key} ${row.client}`, nameOf(row), row));
  const total = rows.length > 1 && line("total", "Total", totals);
  return [h("div.card", {}, table("usage", [keyLabel, ...heads], body, total)), tiesHint(rows, totals)];
}
