// A client's days. Each opens to show how its figure comes about.

import { dayAddress, statementAddress } from "../core/address.js";
import { shortDay } from "../core/days.js";
import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { amountsOf, figure, money } from "../core/money.js";
import { namesPeople } from "../core/people.js";
import { redraw } from "../core/screen.js";
import { hasClients, mayOpen, setup } from "../core/server.js";
import { actionButton } from "./controls.js";
import { addTimeButton, correctSessionButton, describeDay } from "./correction-forms.js";
import { buttonRow, facts, itemText, table } from "./elements.js";
import { icon } from "./icons.js";
import { sessionLink } from "./session-row.js";

/** @import { Content, Props } from "../core/dom.js" */
/** @import { SheetRow, Sum } from "../core/types.js" */

/** @type {Record<string, string>} */
const STEPS = {
  worked: "Recorded work",
  ignored: "Ignored by a correction",
  unattended: "Scheduled or scripted, so left out",
  estimated: "Only estimated, so left out",
  away: "Far from any prompt or answer",
  editor: "In the editor",
  pauses: "Pauses and running tools",
  added: "Added by hand",
  replaced: "Work during the added time",
  shared: "Shared with other clients",
  rounding: "Rounding",
};

/** @type {Set<string>} The rows that are open. They stay so when the user goes away and comes back. */
const opened = new Set();

/**
 * @param {SheetRow[]} rows
 * @param {Sum} totals
 * @param {boolean} linksToStatement Whether a closed day names its statement.
 */
export function billTable(rows, totals, linksToStatement) {
  const isPriced = rows.some((row) => row.amount);

  const amounts = amountsOf(totals).map((amount) => h("div", {}, amount));
  const total = billRow("Total", "", totals.billed_minutes, isPriced && amounts);
  const days = rows.map((row) => dayRows(row, isPriced, linksToStatement));
  return table("bill", ["Day", ["Description", ".description"], "Billed", isPriced && "Amount"], days, total);
}

/**
 * @param {Content} day
 * @param {Content} description
 * @param {number} minutes
 * @param {Content} amount False in a bill that has no such column.
 * @param {Props} props
 */
export function billRow(day, description, minutes, amount, props = {}) {
  return h(
    "tr",
    props,
    h("th", { scope: "row" }, day),
    h("td.description", {}, h("bdi", {}, description)),
    h("td", {}, duration(minutes)),
    amount !== false && h("td", {}, amount),
  );
}

/**
 * @param {SheetRow} row
 * @param {boolean} isPriced
 * @param {boolean} linksToStatement
 */
function dayRows(row, isPriced, linksToStatement) {
  const key = JSON.stringify([row.client, row.date, row.person, row.statement]);
  const isOpen = opened.has(key);
  function onclick() {
    if (!opened.delete(key)) opened.add(key);
    redraw();
  }
  const toggle = h(
    "button.day-toggle",
    { onclick, "aria-expanded": String(isOpen), "data-key": key },
    icon("next"),
    shortDay(row.date),
  );
  const closed =
    linksToStatement &&
    row.statement &&
    h(
      "a.tag.plain",
      { href: mayOpen("statement") && statementAddress(row.statement) },
      `Statement ${row.statement}`,
    );
  const day = [toggle, namesPeople() && h("bdi.person", {}, row.person), closed || null];
  const amount = isPriced && (row.amount ? figure(row.amount, row.currency) : "–");
  const line = billRow(day, row.description, row.billed_minutes, amount, { key, "data-row": key });
  const details = () => h("td", { colspan: isPriced ? 4 : 3 }, explanation(row));
  return [line, isOpen && h("tr.explanation", { key }, details())];
}

/** @param {SheetRow} row */
function explanation(row) {
  const mayCorrect = setup.can_write && !row.statement;
  const { date, person } = row;
  const sessions = row.explanation?.sessions.map(({ session_id, title, project, minutes, moved }) => {
    const what = itemText(
      sessionLink(session_id, title),
      facts([project, duration(minutes), moved && "Moved here by a correction"]),
    );
    return h("li", {}, what, mayCorrect && correctSessionButton({ session_id, title }, { date }));
  });
  const actions = buttonRow(
    h(
      "a.button",
      { href: dayAddress(date), "data-key": `timeline ${row.client} ${date}` },
      "That day's timeline",
    ),
    mayCorrect && actionButton("Describe", () => describeDay(row)),
    mayCorrect && addTimeButton({ date, person, project: row.projects?.[0] }),
  );
  const description = h("p.own-description", {}, h("bdi", {}, row.description));
  const movedAway = row.explanation?.moved_away.map(({ project, minutes }) =>
    h("p.dim", {}, `${duration(minutes)} more was moved to `, h("bdi", {}, project), " by a correction."),
  );
  return h("div.why", {}, description, steps(row), movedAway, h("ul", {}, sessions), actions);
}

/** @param {SheetRow} row */
function steps(row) {
  /** @type {(label: Content, value: string) => Content} */
  const step = (label, value) => h("div", {}, h("dt", {}, label), h("dd", {}, value));
  const others = row.shared_with?.map(({ client, minutes }) =>
    h("span.hint", {}, `${duration(minutes)} with `, h("bdi", {}, client)),
  );
  const items = row.explanation?.steps.map(({ kind, minutes }, index) => {
    const sign = minutes < 0 ? "− " : "+ ";
    return step(
      [
        kind === "shared" && !hasClients() ? "Shared with other projects" : STEPS[kind],
        kind === "shared" && others,
      ],
      (index ? sign : "") + duration(Math.abs(minutes)),
    );
  });
  const price =
    row.rate &&
    row.amount &&
    h("span.hint", {}, `At ${money(row.rate, row.currency)} an hour: ${money(row.amount, row.currency)}`);
  return h("dl.steps", {}, items, step(["Billed", price], `= ${duration(row.billed_minutes)}`));
}
