// One statement: its files for the client, its rows, and what has changed since it was closed.

import { params, statementAddress } from "../core/address.js";
import { call, download } from "../core/api.js";
import { longDate, shortDay } from "../core/days.js";
import { h } from "../core/dom.js";
import { dateAndTime, duration } from "../core/format.js";
import { timeAndMoney } from "../core/money.js";
import { namesPeople } from "../core/people.js";
import { Resource } from "../core/resource.js";
import { refreshReports, setup } from "../core/server.js";
import { billTable } from "../parts/bill-table.js";
import { peopleTable } from "../parts/breakdowns.js";
import { copyToPrint, openCopy } from "../parts/client-copy.js";
import { closeSupplement, extrasTable } from "../parts/closing.js";
import { actionButton, heading } from "../parts/controls.js";
import { openForm } from "../parts/dialog.js";
import { buttonRow, facts, link, table, tableRow } from "../parts/elements.js";
import { empty, failed, loaded, notice } from "../parts/messages.js";

/** @import { Failure } from "../core/api.js" */
/** @import { Query, Statement, View } from "../core/types.js" */

/** @type {(query: Query, signal: AbortSignal) => Promise<Statement>} */
const load = ({ id }, signal) => call(`statements/${id}`, { query: { with_copy: true }, signal });

/** @param {Failure} failure */
const loadFailed = (failure) =>
  failure.status === 404 ? empty("There is no such statement") : failed(failure);

/** @type {View} */
export function statementView(signal) {
  const found = new Resource(signal, load);
  return () => {
    const id = Number.parseInt(params().id ?? "", 10) || 0;
    found.for({ id });
    const statement = found.isCurrent ? found.value : undefined;
    const title = statement ? [`Statement ${id}: `, h("bdi", {}, statement.client)] : "Statement";
    return [
      heading(title, statement && actions(statement)),
      loaded(found, (each) => [about(each), changes(each), rows(each)], loadFailed),
      statement?.copy && copyToPrint(statement.copy),
    ];
  };
}

/** @param {Statement} statement */
function actions(statement) {
  if (statement.status === "void") return h("span.tag", {}, "Void");
  /** @param {string} format */
  const save = (format) => download(`statements/${statement.id}`, { format });
  return buttonRow(
    setup.can_write && actionButton("Void", () => askToVoid(statement)),
    actionButton("View", () => openCopy(statement.copy ?? "", false)),
    actionButton("Print", () => openCopy(statement.copy ?? "", true)),
    actionButton("CSV", () => save("csv")),
    actionButton("Download to send", () => save("html"), { class: "primary" }),
  );
}

/** @param {Statement} statement */
function about({ from, to, timezone, closed_at: closedAt, supplements, sender }) {
  const original = supplements !== null && link(statementAddress(supplements), `statement ${supplements}`);
  return h(
    "div.about",
    {},
    facts([`${longDate(from)} to ${longDate(to)}`, timezone, `Closed ${dateAndTime(closedAt)}`]),
    sender ? h("p", {}, "From ", h("bdi", {}, sender)) : null,
    original && h("p", {}, "This bills the time that came late for ", original, "."),
  );
}

/** @param {Statement} statement */
function rows(statement) {
  return h(
    "section.card.account",
    {},
    billTable(statement.rows, statement.totals, false),
    extrasTable(statement),
    peopleTable(statement.people),
  );
}

/** @param {Statement} statement */
function changes({ id, changes: days }) {
  if (!days.length) return null;
  const late = days.reduce((sum, day) => sum + day.late_minutes, 0);
  const lines = days.map(({ date, person, before, after, description, reasons }) => {
    const why = reasons.length > 0 && h("span.hint", {}, h("bdi", {}, `Because ${reasons.join(", and ")}.`));
    const day = [shortDay(date), namesPeople() && h("bdi.person", {}, person)];
    const note = description && h("span.hint", {}, "New description: ", h("bdi", {}, description));
    return tableRow(day, timeAndMoney(before), [timeAndMoney(after), why, note]);
  });
  const advice =
    "The statement stays as it is. Bill late time with a supplement. For a mistake, void it and close again.";
  const button =
    setup.can_write &&
    late > 0 &&
    actionButton(`Bill ${duration(late)} of late time`, () => closeSupplement(id));
  return h(
    "section.card.account.changes",
    {},
    h("header", {}, h("div.what", {}, h("h2", {}, "Changes since it was closed"), facts([advice])), button),
    table("effects", ["Day", "Billed", "It would now be"], lines),
  );
}

/** @param {Statement} statement */
function askToVoid({ id, supplements, notices }) {
  const effect = supplements
    ? "Its time counts as late again."
    : "Its days open again, and its supplements are void too.";
  openForm({
    title: `Void statement ${id}?`,
    content: [
      h("p", {}, `${effect} It stays listed, and its number is never used again. This can't be undone.`),
      notices.map(notice),
    ],
    action: "Void it",
    submit: () => call(`statements/${id}/void`, { method: "POST" }).then(refreshReports),
  });
}
