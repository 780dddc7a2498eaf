// A statement's extra lines in the closing form, with two that are ready to accept or change.

import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { decimalsOf } from "../core/money.js";
import { redraw } from "../core/screen.js";
import { field, hint, sideBySide } from "./controls.js";
import { cost } from "./costs.js";

/** @import { Budget, Spending, Statement } from "../core/types.js" */
/** @import { Fields } from "./dialog.js" */
/** @typedef {{ statement: Statement, budget?: Budget, earlierMinutes: number, tokens: Spending }} Known */

const AMOUNT = { pattern: " *-?\\d+(\\.\\d+|,\\d\\d?)? *", title: "A number such as 95.50 or -20" };

/** @param {string | undefined} text */
const withPoint = (text = "") => text.trim().replace(",", ".");

/** @param {Fields} fields */
export function enteredExtras(fields) {
  const numbers = Object.keys(fields).flatMap((name) => name.match(/^extra text (\d+)$/)?.[1] ?? []);
  const lines = numbers.map((at) => ({
    text: fields[`extra text ${at}`],
    amount: withPoint(fields[`extra amount ${at}`]),
  }));
  return lines.filter(({ text, amount }) => text.trim() && amount);
}

/** @returns {(fields: Fields, known: Known | undefined) => import("../core/dom.js").Content} */
export function extraFields() {
  /** @type {{ text: string, amount: string }[]} */
  const lines = [];
  /** @type {(label: string, text: string, amount: string) => import("../core/dom.js").Content} */
  const adder = (label, text, amount) => {
    function onclick() {
      lines.push({ text, amount });
      redraw();
    }
    return h("button", { type: "button", onclick }, label);
  };
  /** The preview follows a new line as it follows typing. */
  const afterRender = (/** @type {HTMLElement} */ node, /** @type {boolean} */ isNew) =>
    isNew && node.dispatchEvent(new Event("input", { bubbles: true }));

  return (fields, known) => {
    const rows = lines.map(({ text, amount }, at) => {
      const required = Boolean(fields[`extra text ${at}`] || fields[`extra amount ${at}`]);
      return sideBySide(
        field(
          "Text",
          h("input", { name: `extra text ${at}`, value: text, maxlength: 256, required, afterRender }),
        ),
        field("Amount", h("input", { name: `extra amount ${at}`, value: amount, required, ...AMOUNT })),
      );
    });
    const offers = known?.statement.currency ? [writeDown(known), tokensLine(known, fields)] : [];
    return h(
      "details.extras",
      {},
      h("summary", {}, "Extra lines"),
      rows,
      known?.statement.currency && Number(known.tokens.cost_usd) > 0 && tokenTerms(known),
      h(
        "div.buttons",
        {},
        adder("Add a line", "", ""),
        offers.map((offer) => offer && adder(...offer)),
      ),
      hint("Nothing is added by itself. To take a line away, empty it."),
    );
  };
}

/**
 * The statement's hours that come after their month's budget was used up. No other statement has those.
 *
 * @param {Known} known
 * @returns {[label: string, text: string, amount: string] | null}
 */
function writeDown({ statement, budget, earlierMinutes }) {
  if (!budget) return null;
  let over = 0;
  let worth = 0;
  for (const [month, rows] of Map.groupBy(statement.rows, (row) => row.date.slice(0, 7))) {
    let left = Math.round(budget.hours * 60) - (statement.from.startsWith(month) ? earlierMinutes : 0);
    for (const row of rows) {
      const minutes = Math.max(0, row.billed_minutes - Math.max(0, left));
      left -= row.billed_minutes;
      over += minutes;
      worth += (minutes * Number(row.rate ?? 0)) / 60;
    }
  }
  if (!worth) return null;
  return [
    `Write down ${duration(over)} over the budget`,
    `${duration(over)} over the agreed ${budget.hours} hours`,
    (-worth).toFixed(decimalsOf(statement.currency)),
  ];
}

/** @param {Known} known */
function tokenTerms({ statement, tokens }) {
  const number = { pattern: " *\\d+([.,]\\d+)? *", inputmode: "decimal" };
  const exchange = h("input", {
    name: "exchange",
    value: statement.currency === "USD" ? "1" : "",
    ...number,
  });
  return [
    hint(`The agents' tokens of these days come to ${cost(tokens)} at list prices.`),
    sideBySide(
      field("Markup in percent", h("input", { name: "markup", value: "0", ...number })),
      field(`${statement.currency} for one USD`, exchange),
    ),
  ];
}

/**
 * @param {Known} known
 * @param {Fields} fields
 * @returns {[label: string, text: string, amount: string] | null}
 */
function tokensLine({ statement, tokens }, fields) {
  const exchange = Number(withPoint(fields.exchange ?? (statement.currency === "USD" ? "1" : "")));
  const amount = Number(tokens.cost_usd) * (1 + Number(withPoint(fields.markup)) / 100) * exchange;
  return amount > 0
    ? ["Pass the tokens on", "AI usage", amount.toFixed(decimalsOf(statement.currency))]
    : null;
}
