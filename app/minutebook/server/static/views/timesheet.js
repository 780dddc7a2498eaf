// What each client is billed for a month or a week, and all that leads from there to a statement.

import { params, viewAddress } from "../core/address.js";
import { shortDay } from "../core/days.js";
import { h } from "../core/dom.js";
import { counted, duration } from "../core/format.js";
import { amountsOf, money } from "../core/money.js";
import { Resource } from "../core/resource.js";
import { isMember, setup } from "../core/server.js";
import { billTable } from "../parts/bill-table.js";
import { budgetBar, peopleTable, ticketTable } from "../parts/breakdowns.js";
import { BASES, editClientButton, projectButtons } from "../parts/client-form.js";
import { closePeriod } from "../parts/closing.js";
import { actionButton, checkbox, choicesOf, periodPicker, select } from "../parts/controls.js";
import { addTimeButton } from "../parts/correction-forms.js";
import { cost } from "../parts/costs.js";
import { calendarAddress, downloads } from "../parts/downloads.js";
import { buttonRow, facts, link, section } from "../parts/elements.js";
import { checksAndNotices, empty, loaded } from "../parts/messages.js";
import { stat } from "../parts/stats.js";

/** @import { Content } from "../core/dom.js" */
/** @import { Period } from "../core/days.js" */
/** @import { Account, SheetRow, Timesheet, View } from "../core/types.js" */
/** @import { Choice } from "../parts/controls.js" */
/** @typedef {{ period: Period, hasOtherTerms: boolean }} Page */

/** @type {Choice[]} */
const ROUNDINGS = ["1", "6", "15", "30", "60"].map((minutes) => [minutes, `${minutes} min`]);
/** @type {Choice} */
const OWN = ["", "Each client's own"];
const BASIS_NAMES = new Map(BASES.map(([basis, label]) => [basis, label]));

/** @param {Timesheet | undefined} sheet */
const peopleIn = (sheet) => [...new Set(sheet?.rows.map((row) => row.person))].sort();

/** @type {View} */
export function timesheetView(signal) {
  /** @type {Resource<Timesheet>} */
  const whole = new Resource(signal, "reports/timesheet");
  /** @type {Resource<Timesheet>} */
  const narrowed = new Resource(signal, "reports/timesheet");

  return () => {
    const { period, picker } = periodPicker(setup.today, ["month", "week"]);
    const { basis, round, overlap, include_unattended, include_estimated, client, person } = params();
    const terms = { basis, round, overlap, include_unattended, include_estimated };
    const hasOtherTerms = Object.values(terms).some(Boolean);
    const everyClient = { from: period.from, to: period.to, person, ...terms };
    const query = { ...everyClient, client };
    // The menu offers all that the period has, whatever is chosen in it.
    whole.for(everyClient);
    const sheet = client ? narrowed.for(query) : whole;
    const page = { period, hasOtherTerms: hasOtherTerms || Boolean(person) };
    const date = [period.to, setup.today].sort()[0];
    const add = addTimeButton({ date, project: client, person });
    return [
      picker,
      filters(whole.value, add, hasOtherTerms),
      loaded(sheet, (found) => accounts(found, page)),
      h(
        "div.two-columns",
        {},
        section(`Download this ${period.span}`, downloads(query, peopleIn(sheet.value), !sheet.isCurrent)),
        section("Subscribe in your calendar", calendarAddress()),
      ),
    ];
  };
}

/**
 * @param {Timesheet | undefined} sheet
 * @param {Content} addButton
 * @param {boolean} hasOtherTerms
 */
function filters(sheet, addButton, hasOtherTerms) {
  const clients = sheet?.clients.map((account) => account.client) ?? [];
  const isUseful = clients.length > 1 || Boolean(params().client);
  const clientMenu = isUseful && select("Client", "client", [["", "All"], ...choicesOf(clients)]);
  const otherTerms = h(
    "div.filters",
    {},
    select("Basis", "basis", [OWN, ...BASIS_NAMES]),
    select("Rounding", "round", [OWN, ...ROUNDINGS]),
    select("Overlap", "overlap", [
      ["", "Split among clients"],
      ["each", "In full to each"],
    ]),
    h(
      "div.checks",
      {},
      checkbox("Bill scheduled and scripted work", "include_unattended"),
      checkbox("Bill estimates", "include_estimated"),
    ),
  );
  /** @param {HTMLDetailsElement} node */
  function afterRender(node) {
    node.open ||= hasOtherTerms;
  }
  return [
    h("div.filters", {}, clientMenu, addButton),
    h("details.other-terms", { afterRender }, h("summary", {}, "Try other terms"), otherTerms),
  ];
}

/**
 * @param {Timesheet} sheet
 * @param {Page} page
 */
function accounts(sheet, page) {
  const notices = checksAndNotices(sheet);
  if (!sheet.rows.length)
    return [notices, empty(`Nothing to bill in this ${page.period.span}`, "Try an earlier one.")];
  const byClient = Map.groupBy(sheet.rows, (row) => row.client);
  /** @param {boolean} paying */
  const cards = (paying) =>
    sheet.clients
      .filter((account) => account.paying === paying)
      .map((account) => card(account, byClient.get(account.client) ?? [], page));
  const paying = cards(true);
  const others = cards(false);
  const totals = sheet.paying_totals ?? sheet.totals;
  const amounts = amountsOf(totals).map((amount) => stat("Amount", amount, "Sum of the rows"));
  const billed = stat("Billed", duration(totals.billed_minutes), counted(paying.length, "paying client"));
  const hasProjects = sheet.clients.some((account) => !account.paying && !account.is_set_up);
  const advice = isMember()
    ? "An admin sets the clients up. Ignore the projects that aren't billed."
    : "Set up a client for each project that you bill, and ignore those that you don't.";
  return [
    paying.length > 0 && h("dl.stats", {}, billed, amounts),
    notices,
    paying,
    others.length > 0 &&
      section("Not billed to a paying client", hasProjects && h("p.dim", {}, advice), others),
    sheet.has_ties &&
      h("p.hint", {}, "A minute with prompts for two clients is split here. The Timeline gives it to each."),
  ];
}

/**
 * @param {Account} account
 * @param {SheetRow[]} rows
 * @param {Page} page
 */
function card(account, rows, page) {
  const { client, round_to: rounding } = account;
  const hasClient = account.is_set_up || rows.every((row) => row.statement);
  const terms = facts([
    BASIS_NAMES.get(account.basis),
    rounding > 1 && `Rounded up to ${rounding} min`,
    ...(isMember() ? [] : ratesOf(rows)),
  ]);
  const title = h(
    "div.what",
    {},
    h("h2", {}, h("bdi", {}, client)),
    hasClient ? terms : facts(["No client"]),
  );
  const actions = hasClient
    ? clientActions(account, rows, page)
    : projectButtons(client, params().person, page.period);
  return h(
    "section.card.account",
    { key: client },
    h("header", {}, title, setup.can_write && buttonRow(actions)),
    budgetBar(account.budget),
    billTable(rows, account.totals, true),
    peopleTable(account.people),
    ticketTable(account, page.period),
    account.cost_usd && agentCost(account, page.period),
  );
}

/**
 * Each rate that the rows have. A later one has the first day that it prices.
 *
 * @param {SheetRow[]} rows
 */
function ratesOf(rows) {
  const byPerson = [...Map.groupBy(rows, (row) => row.person)];
  const differ = rows.some((row) => row.rate !== rows[0].rate) && byPerson.length > 1;
  if (!differ) return ratesInTurn(rows);
  return byPerson.map(([person, own]) => `${person}: ${ratesInTurn(own).join(", ")}`);
}

/** @param {SheetRow[]} rows */
function ratesInTurn(rows) {
  const rates = rows.map(({ rate, currency }) => (rate ? `${money(rate, currency)} an hour` : "No rate"));
  return rates.flatMap((rate, index) => {
    if (index === 0) return [rate];
    return rate === rates[index - 1] ? [] : [`${rate} from ${shortDay(rows[index].date)}`];
  });
}

/**
 * @param {Account} account
 * @param {Period} period
 */
function agentCost(account, { span, from }) {
  const usage = viewAddress({ view: "usage", span, date: from, client: account.client, by: "ticket" });
  const amount = link(usage, cost(account));
  return h("p.agent-cost.dim", {}, "Agent cost at list prices: ", amount, ". The client doesn't see this.");
}

/**
 * @param {Account} account
 * @param {SheetRow[]} rows
 * @param {Page} page
 */
function clientActions({ client, is_set_up: isSetUp }, rows, { period, hasOtherTerms }) {
  if (isMember()) return null;
  const open = rows.find((row) => !row.statement);
  const close = () => closePeriod(client, period, open?.date ?? period.from, hasOtherTerms);
  const props = { class: "primary", "aria-label": `Close a statement for ${client}` };
  return [isSetUp && editClientButton(client), open && actionButton("Close a statement", close, props)];
}
