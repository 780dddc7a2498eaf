// Tokens and their cost, in words and in a table.

import { h } from "../core/dom.js";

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

/** @type {[label: string, name: Exclude<keyof Spending, "cost_usd">][]} */
const TOKEN_COLUMNS = [
  ["Input", "input_tokens"],
  ["Cache read", "cache_read_tokens"],
  ["Cache write", "cache_write_tokens"],
  ["Output", "output_tokens"],
];

/**
 * A narrow screen has room only for the sum of the tokens.
 *
 * @param {string} keyLabel
 * @param {{ rows: UsageRow[], totals: Spending }} report
 * @param {(row: UsageRow) => Content} nameOf
 */
export function usageTable(keyLabel, { rows, totals }, nameOf) {
  /** @type {(key: string, name: Content, sum: Spending) => Content} */
  const line = (key, name, sum) =>
    h(
      "tr",
      { key },
      h("th", { scope: "row" }, name),
      h("td.on-wide", {}, inFull.format(sum.requests)),
      TOKEN_COLUMNS.map(([, field]) => h("td.on-wide", {}, inFull.format(sum[field] ?? 0))),
      h("td.on-narrow", {}, inFull.format(allTokens(sum))),
      h("td", {}, cost(sum)),
    );
  const head = h(
    "tr",
    {},
    h("th", { scope: "col" }, keyLabel),
    ["Requests", ...TOKEN_COLUMNS.map(([label]) => label)].map((label) =>
      h("th.on-wide", { scope: "col" }, label),
    ),
    h("th.on-narrow", { scope: "col" }, "Tokens"),
    h("th", { scope: "col" }, "Cost"),
  );
  const body = rows.map((row) => line(`${row.key} ${row.client}`, nameOf(row), row));
  const foot = rows.length > 1 && h("tfoot", {}, line("total", "Total", totals));
  return h("div.card", {}, h("table.usage", {}, h("thead", {}, head), h("tbody", {}, body), foot));
}
