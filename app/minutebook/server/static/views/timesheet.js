// A table for each client, with downloads and the calendar's address.

import { params } from "../core/address.js";
import { shortDay } from "../core/days.js";
import { h } from "../core/dom.js";
import { counted, duration } from "../core/format.js";
import { Resource } from "../core/resource.js";
import { checkbox, choicesOf, periodPicker, select } from "../parts/controls.js";
import { calendarAddress, downloads } from "../parts/downloads.js";
import { empty, loaded, notice, prose } from "../parts/messages.js";
import { facts } from "../parts/session-row.js";
import { stat } from "../parts/stats.js";

/** @import { Account, Billed, SheetRow, Timesheet, View } from "../core/types.js" */
/** @import { Choice } from "../parts/controls.js" */

const BASES = new Map([
  ["active", "Active minutes"],
  ["attended", "Attended time"],
  ["blocks", "Whole blocks"],
]);
/** @type {Choice[]} */
const ROUNDINGS = ["1", "6", "15", "30", "60"].map((minutes) => [minutes, `${minutes} min`]);
/** @type {Choice} */
const OWN = ["", "Each client's own"];

/** @param {string} amount */
const withThousands = (amount) => amount.replace(/\B(?=(\d{3})+\.)/g, ",");

/** @param {Timesheet | undefined} sheet */
const peopleIn = (sheet) => [...new Set(sheet?.rows.map((row) => row.person))].sort();

/**
 * @param {AbortSignal} signal
 * @returns {View}
 */
export function timesheetView(signal) {
  /** @type {Resource<Timesheet>} */
  const whole = new Resource(signal, "reports/timesheet");
  /** @type {Resource<Timesheet>} */
  const narrowed = new Resource(signal, "reports/timesheet");

  return (setup) => {
    const { period, picker } = periodPicker(setup.today, ["week", "month"]);
    const { basis, round, overlap, include_unattended, include_estimated, client, person } = params();
    const terms = { basis, round, overlap, include_unattended, include_estimated };
    const everyone = { from: period.from, to: period.to, ...terms };
    const query = { ...everyone, client, person };
    // The menus offer all that the period has, whatever is chosen in them.
    whole.for(everyone);
    const sheet = client || person ? narrowed.for(query) : whole;
    return [
      picker,
      filters(whole.value),
      loaded(sheet, (found) => [found.notices.map(notice), accounts(found, period.span)]),
      h(
        "div.accounts",
        {},
        h(
          "section",
          {},
          h("h2", {}, `Download this ${period.span}`),
          downloads(query, peopleIn(sheet.value)),
        ),
        h("section", {}, h("h2", {}, "Subscribe in your calendar"), calendarAddress(setup)),
      ),
    ];
  };
}

/** @param {Timesheet | undefined} sheet */
function filters(sheet) {
  /**
   * @param {string} label
   * @param {string} name
   * @param {string[]} values
   */
  function offer(label, name, values) {
    const isUseful = values.length > 1 || Boolean(params()[name]);
    return isUseful && select(label, name, [["", "All"], ...choicesOf(values)]);
  }
  const unattended = checkbox("Bill unattended", "include_unattended");
  const estimated = checkbox("Bill estimated", "include_estimated");
  return h(
    "div.filters",
    {},
    offer("Client", "client", sheet?.clients.map((account) => account.client) ?? []),
    offer("Person", "person", peopleIn(sheet)),
    select("Basis", "basis", [OWN, ...BASES]),
    select("Rounding", "round", [OWN, ...ROUNDINGS]),
    select("Overlap", "overlap", [
      ["", "Split among clients"],
      ["each", "In full to each"],
    ]),
    h("div.checks", {}, unattended, estimated),
  );
}

/**
 * @param {Timesheet} sheet
 * @param {string} span
 */
function accounts(sheet, span) {
  const { rows, totals, clients } = sheet;
  if (!rows.length) return empty(`Nothing to bill in this ${span}`, "Try an earlier one.");
  const amounts = Object.entries(totals.amounts).map(([currency, amount]) => {
    return stat("Amount", `${withThousands(amount)} ${currency}`.trim(), "Sum of the rows");
  });
  const billed = stat("Billed", duration(totals.billed_minutes), counted(clients.length, "client"));
  const advice = "To group projects and set rates, add `[clients.NAME]` tables to `config.toml` and restart.";
  const byClient = Map.groupBy(rows, (row) => row.client);
  const showsPerson = peopleIn(sheet).length > 1;
  const tables = clients.map((account) =>
    accountCard(account, byClient.get(account.client) ?? [], showsPerson),
  );
  return [
    h("dl.stats", {}, billed, amounts),
    !amounts.length && h("p.dim", {}, prose(advice)),
    h("div.accounts", {}, tables),
  ];
}

/**
 * @param {Account} account
 * @param {SheetRow[]} rows
 * @param {boolean} showsPerson
 */
function accountCard(account, rows, showsPerson) {
  const terms = facts([
    BASES.get(account.basis),
    account.round_to > 1 && `Rounded up to ${account.round_to} min`,
    account.rate === null ? "No rate" : `${account.rate} ${account.currency ?? ""} an hour`,
  ]);
  const columns = ["Day", "Active", "Blocks", "Share", "Billed", account.currency ?? "Amount"];
  const lines = rows.map((row) => {
    return line(showsPerson ? `${shortDay(row.date)}, ${row.person}` : shortDay(row.date), row, row.amount);
  });
  return h(
    "section.card.account",
    { key: account.client },
    h("header", {}, h("h2", {}, h("bdi", {}, account.client)), terms),
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          columns.map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h("tbody", {}, lines),
      h("tfoot", {}, line("Total", account.totals, Object.values(account.totals.amounts)[0])),
    ),
  );
}

/**
 * @param {string} label
 * @param {Billed} figures
 * @param {string | undefined} amount
 */
function line(label, figures, amount) {
  const leadingUp = [figures.active_minutes, figures.block_minutes, figures.minutes];
  return h(
    "tr",
    { key: label },
    h("th", { scope: "row" }, label),
    leadingUp.map((minutes) => h("td.dim", {}, duration(minutes))),
    h("td", {}, duration(figures.billed_minutes)),
    h("td", {}, amount ? withThousands(amount) : "–"),
  );
}
