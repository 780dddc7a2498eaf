// A table per client, with downloads and the calendar's address.

import { call, download } from "./api.js";
import { checkbox, params, periodPicker, select } from "./controls.js";
import { code, dialog, empty, fill, h, notice, stat, toast } from "./dom.js";
import { counted, duration, shortDay } from "./format.js";

const BASES = new Map([["active", "Active minutes"], ["attended", "Attended time"], ["blocks", "Whole blocks"]]);

const grouped = (amount) => amount.replace(/\B(?=(\d{3})+\.)/g, ",");
const money = (amounts) => Object.entries(amounts).map(([currency, amount]) => `${grouped(amount)} ${currency}`.trim());

function table(account, rows, severalPeople) {
  const priced = account.rate !== null;
  const line = (label, of, amount) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, label),
      [of.active_minutes, of.block_minutes, of.minutes].map((minutes) => h("td.dim", {}, duration(minutes))),
      h("td", {}, duration(of.billed_minutes)),
      h("td", {}, amount ? grouped(amount) : "–"),
    );
  const terms = [
    BASES.get(account.basis),
    account.round_to > 1 && `Rounded up to ${account.round_to} min`,
    priced ? `${account.rate} ${account.currency ?? ""} an hour` : "No rate",
  ];
  return h(
    "section.card.account",
    {},
    h("header", {}, h("h2", {}, h("bdi", {}, account.client)), h("div.facts", {}, terms.filter(Boolean).map((each) => h("bdi", {}, each)))),
    h(
      "table",
      {},
      h("thead", {}, h("tr", {}, ["Day", "Active", "Blocks", "Share", "Billed", account.currency ?? "Amount"].map((name) => h("th", { scope: "col" }, name)))),
      h("tbody", {}, rows.map((row) => line(shortDay(row.date) + (severalPeople ? `, ${row.person}` : ""), row, row.amount))),
      h("tfoot", {}, line("Total", account.totals, Object.values(account.totals.amounts)[0])),
    ),
  );
}

function downloads(query, needsEmail) {
  const forImport = (tool, format) => () => {
    const input = h("input", { name: "email", type: "email", required: needsEmail(), value: localStorage.getItem("email") });
    const label = h("label.field", {}, h("span", {}, `Your email address in ${tool}, which its import needs`), input);
    dialog(`CSV for ${tool}`, label, ({ email }) => {
      localStorage.setItem("email", email);
      return download("reports/timesheet", { ...query, format, email });
    });
  };
  const own = () => download("reports/timesheet", { ...query, format: "csv" }).catch((failure) => toast(failure.message));
  return h(
    "div.buttons",
    {},
    h("button", { onclick: own }, "CSV"),
    h("button", { onclick: forImport("Toggl Track", "toggl"), "data-key": "toggl" }, "Toggl CSV"),
    h("button", { onclick: forImport("Kimai", "kimai"), "data-key": "kimai" }, "Kimai CSV"),
  );
}

function calendar(path) {
  if (!path) return h("p.dim", {}, "Set ", code("read_token"), " on the server to get an address that calendars can subscribe to.");
  const input = h("input", { readonly: true, value: new URL(path, location.href), "aria-label": "The calendar's address" });
  const copy = () => {
    input.select();
    navigator.clipboard?.writeText(input.value).then(() => toast("Copied."), () => {});
  };
  return h("div.buttons", {}, input, h("button", { onclick: copy }, "Copy"));
}

export default function timesheet({ app, keepDrawn }) {
  const [period, heading] = periodPicker(app.setup.today, ["week", "month"]);
  const { basis, round, overlap, include_unattended, include_estimated, client, person } = params();
  const query = { from: period.from, to: period.to, basis, round, overlap, include_unattended, include_estimated, client, person };
  let people = [];
  const choices = h("div.choices");
  const offer = (label, name, values) => (values.length > 1 || query[name]) && select(label, name, [["", "All"], ...values.map((each) => [each, each])]);
  const draw = async () => {
    const { rows, totals, clients, notices } = await call("reports/timesheet", query);
    people = [...new Set(rows.map((row) => row.person))].sort();
    fill(choices, [offer("Client", "client", clients.map((each) => each.client)), offer("Person", "person", people)]);
    if (!rows.length) return [notices.map(notice), empty(`Nothing to bill in this ${period.span}`, "Try an earlier one.")];
    const amounts = money(totals.amounts);
    return [
      notices.map(notice),
      h("dl.stats", {}, stat("Billed", duration(totals.billed_minutes), counted(clients.length, "client")), amounts.map((each) => stat("Amount", each, "Sum of the rows"))),
      !amounts.length && h("p.dim", {}, "Add ", code("[clients.NAME]"), " tables to ", code("config.toml"), " and restart the server, to group projects and set rates."),
      h("div.accounts", {}, clients.map((account) => table(account, rows.filter((row) => row.client === account.client), people.length > 1))),
    ];
  };
  const filters = h(
    "div.filters",
    {},
    choices,
    select("Basis", "basis", [["", "Each client's own"], ...BASES]),
    select("Rounding", "round", [["", "Each client's own"], ...[1, 6, 15, 30, 60].map((each) => [String(each), `${each} min`])]),
    select("Overlap", "overlap", [["", "Split among clients"], ["each", "In full to each"]]),
    h("div.checks", {}, checkbox("Bill unattended", "include_unattended"), checkbox("Bill estimated", "include_estimated")),
  );
  const exports = h(
    "div.accounts",
    {},
    h("section", {}, h("h2", {}, `Download this ${period.span}`), downloads(query, () => people.some((each) => !each.includes("@")))),
    h("section", {}, h("h2", {}, "Subscribe in your calendar"), calendar(app.setup.calendar)),
  );
  return [heading, filters, keepDrawn(h("div"), draw), exports];
}
