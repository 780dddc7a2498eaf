// Closing a client's days, with a preview of the statement.

import { go, statementAddress } from "../core/address.js";
import { call, Failure } from "../core/api.js";
import { addDays, shortDay } from "../core/days.js";
import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { amountsOf, figure, money } from "../core/money.js";
import { namesPeople } from "../core/people.js";
import { field, hint, sideBySide } from "./controls.js";
import { openForm } from "./dialog.js";
import { enteredExtras, extraFields } from "./extras.js";
import { checksAndNotices, notice } from "./messages.js";

/** @import { Content } from "../core/dom.js" */
/** @import { Budget, Setup, Statement, StatementSummary, UsageReport } from "../core/types.js" */
/** @import { Period } from "../core/days.js" */
/** @import { Known } from "./extras.js" */
/** @import { Fields } from "./dialog.js" */

/**
 * @param {Setup} setup
 * @param {string} client
 * @param {Period} period
 * @param {string} firstOpen The period's first day with time that no statement has.
 * @param {boolean} hasOtherTerms Whether the page shows other terms or filters than a statement would have.
 */
export async function closePeriod(setup, client, period, firstOpen, hasOtherTerms) {
  /** @type {{ statements: StatementSummary[] }} */
  const { statements } = await call("statements");
  const closed = statements.filter((each) => each.client === client && each.status === "closed");
  const starts = closed.filter(({ to }) => to < firstOpen).map(({ to }) => addDays(to, 1));
  const ends = closed.filter(({ from }) => from > firstOpen).map(({ from }) => addDays(from, -1));
  const from = [period.from, ...starts].sort().at(-1);
  const to = [period.to, setup.today, ...ends].sort()[0];
  const [latest] = statements;
  /** @type {string[]} The codes of the checks that the user has been shown. */
  let shownChecks = [];

  /** @type {Known | undefined} */
  let known;
  const extras = extraFields();
  /** @param {Fields} fields */
  const asked = ({ from, to, sender, sender_address }) => ({ client, from, to, sender, sender_address });

  /** @param {Fields} fields */
  async function review(fields) {
    const query = { ...asked(fields), extras: JSON.stringify(enteredExtras(fields)) };
    /** @type {[Statement, { budgets: Budget[] }, UsageReport]} */
    const [statement, { budgets }, usage] = await Promise.all([
      call("statements/preview", { query }),
      call("reports/budgets", { query: { day: fields.to } }),
      call("reports/usage", { query: { client, from: fields.from, to: fields.to } }),
    ]);
    const budget = budgets.find((each) => each.client === client);
    const earlierMinutes = budget ? await billedEarlierInMonth(client, fields.from) : 0;
    known = { statement, budget, earlierMinutes, tokens: usage.totals };
    shownChecks = statement.checks.map((check) => check.code);
    return statement;
  }

  /** @param {Fields} fields */
  async function submit(fields) {
    const body = {
      ...asked(fields),
      extras: enteredExtras(fields),
      strict: true,
      accept: [...new Set(shownChecks)],
    };
    const { id } = await call("statements", { method: "POST", body }).catch(async (failure) => {
      if (failure.code !== "needs_review") throw failure;
      const messages = (await review(fields)).checks.map((check) => check.message);
      throw new Failure(`This bill may be wrong. ${messages.join(" ")}`, failure.status);
    });
    go(statementAddress(id));
  }
  const sender = {
    name: "sender",
    value: latest?.sender ?? "",
    maxlength: 256,
    autocomplete: "organization",
  };
  const dates = { type: "date", required: true, max: setup.today };
  openForm({
    title: `Close a statement for ${client}`,
    content: (fields) => [
      notice(
        hasOtherTerms &&
          "A statement has everyone's time, on the client's own terms. The terms and filters that you are trying don't apply, so its amount may differ.",
      ),
      sideBySide(
        field("First day", h("input", { ...dates, name: "from", value: from })),
        field("Last day", h("input", { ...dates, name: "to", value: to })),
      ),
      field("Your name or firm, for the client's copy", h("input", sender)),
      field(
        "Your address",
        h("textarea", { name: "sender_address", rows: 2, maxlength: 1000, value: latest?.sender_address }),
      ),
      extras(fields, known),
      hint(
        "These days then stay as they are, whatever happens later. A statement can be voided, but not changed.",
      ),
    ],
    action: () => (shownChecks.length ? "Close the statement anyway" : "Close the statement"),
    preview: (fields) => review(fields).then(preview),
    submit,
  });
}

/**
 * @param {string} client
 * @param {string} day
 * @returns {Promise<number>}
 */
async function billedEarlierInMonth(client, day) {
  const first = `${day.slice(0, 7)}-01`;
  if (day === first) return 0;
  const { totals } = await call("reports/timesheet", {
    query: { client, from: first, to: addDays(day, -1) },
  });
  return totals.billed_minutes;
}

/** @param {Statement} statement */
export function preview(statement) {
  const { rows, totals } = statement;
  /** @type {(day: Content, description: string, minutes: number, amount: string) => Content} */
  const line = (day, description, minutes, amount) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, day),
      h("td.description", {}, h("bdi", {}, description)),
      h("td", {}, duration(minutes)),
      h("td", {}, amount),
    );
  const lines = rows.map((row) =>
    line(
      [shortDay(row.date), namesPeople() && h("bdi.person", {}, row.person)],
      row.description ?? "",
      row.billed_minutes,
      row.amount ? figure(row.amount, row.currency) : "",
    ),
  );
  const total = line("Total", "", totals.billed_minutes, amountsOf(totals).join());
  return [
    checksAndNotices(statement),
    h("table.bill", {}, h("tbody", {}, lines), h("tfoot", {}, total)),
    extrasTable(statement),
  ];
}

/** @param {Statement} statement */
export function extrasTable({ extras, currency, amounts_due: due }) {
  if (!extras.length) return null;
  /** @type {(text: string, amount: string) => Content} */
  const line = (text, amount) =>
    h("tr", {}, h("th", { scope: "row" }, h("bdi", {}, text)), h("td", {}, money(amount, currency)));
  const lines = extras.map(({ text, amount }) => line(text, amount));
  return h(
    "table.effects",
    {},
    h("tbody", {}, lines),
    h("tfoot", {}, line("Amount due", due[currency ?? ""])),
  );
}
