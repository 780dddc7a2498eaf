// Closing a client's days, or a supplement, with a preview of the statement.

import { go, statementAddress } from "../core/address.js";
import { call } from "../core/api.js";
import { addDays, shortDay } from "../core/days.js";
import { h } from "../core/dom.js";
import { amountsOf, figure, money } from "../core/money.js";
import { namesPeople } from "../core/people.js";
import { setup } from "../core/server.js";
import { billRow } from "./bill-table.js";
import { openForm } from "./dialog.js";
import { table, tableRow } from "./elements.js";
import { ExtraLines } from "./extras.js";
import { dayField, hint, linesField, sideBySide, textField } from "./fields.js";
import { checksAndNotices, notice } from "./messages.js";

/** @import { Failure } from "../core/api.js" */
/** @import { Content } from "../core/dom.js" */
/** @import { Query, Statement, StatementSummary } from "../core/types.js" */
/** @import { Period } from "../core/days.js" */
/** @import { Fields } from "./dialog.js" */

/**
 * @param {string} client
 * @param {Period} period
 * @param {string} firstOpen The period's first day with time that no statement has.
 * @param {boolean} hasOtherTerms Whether the page shows other terms or filters than a statement would have.
 */
export async function closePeriod(client, period, firstOpen, hasOtherTerms) {
  /** @type {{ statements: StatementSummary[] }} */
  const { statements } = await call("statements");
  const closed = statements.filter((each) => each.client === client && each.status === "closed");
  const starts = closed.filter(({ to }) => to < firstOpen).map(({ to }) => addDays(to, 1));
  const ends = closed.filter(({ from }) => from > firstOpen).map(({ from }) => addDays(from, -1));
  const from = [period.from, ...starts].sort().at(-1);
  const to = [period.to, setup.today, ...ends].sort()[0];
  const [latest] = statements;
  const dates = { required: true, max: setup.today };
  openClosingForm({
    title: `Close a statement for ${client}`,
    noun: "statement",
    path: "statements",
    previewPath: "statements/preview",
    subject: ({ from, to, sender, sender_address }) => ({ client, from, to, sender, sender_address }),
    content: [
      notice(
        hasOtherTerms &&
          "A statement has everyone's time, on the client's own terms. The terms and filters that you are trying don't apply, so its amount may differ.",
      ),
      sideBySide(dayField("First day", "from", from, dates), dayField("Last day", "to", to, dates)),
      textField("Your name or firm, for the client's copy", "sender", latest?.sender, {
        autocomplete: "organization",
      }),
      linesField("Your address", "sender_address", latest?.sender_address, { maxlength: 1000 }),
    ],
  });
}

/** @param {number} id */
export function closeSupplement(id) {
  openClosingForm({
    title: "Close a supplement?",
    noun: "supplement",
    path: `statements/${id}/supplement`,
    previewPath: `statements/${id}/supplement`,
    subject: () => ({}),
    content: h(
      "p",
      {},
      `It is a new statement of the time that came late, on the terms of statement ${id}, and rounded by itself.`,
    ),
  });
}

/**
 * It closes what its preview shows, with the checks that it shows, or else nothing.
 *
 * @param {object} form
 * @param {string} form.title
 * @param {string} form.noun
 * @param {string} form.path
 * @param {string} form.previewPath
 * @param {(fields: Fields) => Query} form.subject What is to be closed.
 * @param {Content} form.content
 */
function openClosingForm({ title, noun, path, previewPath, subject, content }) {
  /** @type {Statement | undefined} */
  let shown;
  const extraLines = new ExtraLines();

  /** @param {Fields} fields */
  async function review(fields) {
    const { extras, tokens, write_down } = extraLines.entered(fields);
    const lines = { extras: JSON.stringify(extras), tokens: JSON.stringify(tokens), write_down };
    /** @type {Statement} */
    const statement = await call(previewPath, { query: { ...subject(fields), ...lines } });
    shown = statement;
    return preview(statement);
  }

  /** @param {Fields} fields */
  async function submit(fields) {
    const accept = [...new Set(shown?.checks.map((check) => check.code))];
    const body = {
      ...subject(fields),
      ...extraLines.entered(fields),
      accept,
      version: shown?.version ?? "unseen",
    };
    const { id } = await call(path, { method: "POST", body }).catch((failure) => {
      if (!isStale(failure)) throw failure;
      failure.message = "Nothing was closed, since this isn't what you saw. Look it over as it is now.";
      throw failure;
    });
    go(statementAddress(id));
  }

  openForm({
    title,
    content: (fields) => [
      content,
      extraLines.draw(fields, shown),
      hint(
        `What you close stays as it is, whatever happens later. A ${noun} can be voided, but not changed.`,
      ),
    ],
    action: () => `Close the ${noun}${shown?.checks.length ? " anyway" : ""}`,
    preview: review,
    isStale,
    submit,
  });
}

/** @param {Failure} failure */
const isStale = (failure) => ["bill_changed", "needs_review"].includes(failure.code ?? "");

/** @param {Statement} statement */
function preview(statement) {
  const { rows, totals } = statement;
  const lines = rows
    .filter((row) => row.billed_minutes)
    .map((row) =>
      billRow(
        [shortDay(row.date), namesPeople() && h("bdi.person", {}, row.person)],
        row.description,
        row.billed_minutes,
        row.amount ? figure(row.amount, row.currency) : "",
      ),
    );
  const total = billRow("Total", "", totals.billed_minutes, amountsOf(totals).join());
  return [checksAndNotices(statement), table("bill", [], lines, total), extrasTable(statement)];
}

/** @param {Statement} statement */
export function extrasTable({ extras, currency, amounts_due: due }) {
  if (!extras.length) return null;
  /** @type {(text: string, amount: string) => Content} */
  const line = (text, amount) => tableRow(h("bdi", {}, text), money(amount, currency));
  const lines = extras.map(({ text, amount }) => line(text, amount));
  return table("effects", [], lines, line("Amount due", due[currency ?? ""]));
}
