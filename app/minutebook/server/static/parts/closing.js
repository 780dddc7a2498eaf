// Closing a client's days, with a preview of the statement.

import { go, statementAddress } from "../core/address.js";
import { call } from "../core/api.js";
import { shortDay } from "../core/days.js";
import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { amountsOf, figure } from "../core/money.js";
import { field, hint, sideBySide } from "./controls.js";
import { openForm } from "./dialog.js";
import { notice } from "./messages.js";

/** @import { Content } from "../core/dom.js" */
/** @import { Setup, Statement } from "../core/types.js" */

/**
 * @param {Setup} setup
 * @param {string} client
 * @param {string} from
 * @param {string} to
 */
export async function closePeriod(setup, client, from, to) {
  const [latest] = (await call("statements")).statements;
  const sender = {
    name: "sender",
    value: latest?.sender ?? "",
    maxlength: 256,
    autocomplete: "organization",
  };
  const dates = { type: "date", required: true, max: setup.today };
  openForm({
    title: `Close a statement for ${client}`,
    content: [
      sideBySide(
        field("First day", h("input", { ...dates, name: "from", value: from })),
        field("Last day", h("input", { ...dates, name: "to", value: [to, setup.today].sort()[0] })),
      ),
      field("Your name or firm, for the client's copy", h("input", sender)),
      hint(
        "These days then stay as they are, whatever happens later. A statement can be voided, but not changed.",
      ),
    ],
    action: "Close the statement",
    preview: (fields) => call("statements/preview", { query: { client, ...fields } }).then(preview),
    async submit(fields) {
      const { id } = await call("statements", { method: "POST", body: { client, ...fields } });
      go(statementAddress(id));
    },
  });
}

/** @param {Statement} statement */
export function preview({ rows, totals, notices }) {
  const showsPerson = new Set(rows.map((row) => row.person)).size > 1;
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
      [shortDay(row.date), showsPerson && h("bdi.person", {}, row.person)],
      row.description ?? "",
      row.billed_minutes,
      row.amount ? figure(row.amount, row.currency) : "",
    ),
  );
  const total = line("Total", "", totals.billed_minutes, amountsOf(totals).join());
  return [notices.map(notice), h("table.bill", {}, h("tbody", {}, lines), h("tfoot", {}, total))];
}
