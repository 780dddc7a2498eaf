// What work took, in time and in tokens: a chart by day, and a table by client or another key.

import { addressWith, params, viewAddress } from "../core/address.js";
import { call, download } from "../core/api.js";
import { addDays, dayWithYear, shortDay } from "../core/days.js";
import { h } from "../core/dom.js";
import { agentName, counted } from "../core/format.js";
import { namesPeople, personOfRow } from "../core/people.js";
import { Resource } from "../core/resource.js";
import { setup } from "../core/server.js";
import { actionButton, agentSelect, chips, periodPicker, select, tabs } from "../parts/controls.js";
import { allTokens, cost, LIST_PRICE, tokens, usageTable } from "../parts/costs.js";
import { facts, link, section } from "../parts/elements.js";
import { firstRun } from "../parts/first-run.js";
import { percent } from "../parts/marks.js";
import { empty, loaded, notice } from "../parts/messages.js";
import { sessionLink } from "../parts/session-row.js";
import { stat, youAndAgents } from "../parts/stats.js";

/** @import { Period } from "../core/days.js" */
/** @import { Query, UsageReport, UsageRow, Spending, View } from "../core/types.js" */

const KEYS = new Map([
  ["client", "Client"],
  ["project", "Project"],
  ["ticket", "Ticket"],
  ["day", "Day"],
  ["week", "Week"],
  ["month", "Month"],
  ["model", "Model"],
  ["agent", "Agent"],
  ["session", "Session"],
  ["person", "Person"],
]);

/** @type {View} */
export function usageView(signal) {
  /** @type {Resource<UsageReport>} */
  const byDay = new Resource(signal, "reports/usage");
  const byKey = new Resource(signal, loadRows);

  return () => {
    const { period, picker } = periodPicker(setup.today, ["month", "week", "day", "year", "all"]);
    const { agent, project, person, client, ticket } = params();
    const isOffered = { client: setup.has_clients, person: namesPeople() };
    const keys = [...KEYS].filter(([key]) => Reflect.get(isOffered, key) !== false || key === params().by);
    const [by] = keys.find(([key]) => key === params().by) ?? keys[0];
    const filtered = [agent, project, person, client, ticket].some(Boolean)
      ? " that matches the filters"
      : "";
    const query = { from: period.from, to: period.to, agent, project, person, client, ticket };
    byDay.for({ ...query, by: "day" });
    byKey.for({ ...query, by });

    /** @param {UsageReport} days */
    function drawn(days) {
      const notices = days.notices.map(notice);
      if (!days.rows.length && !setup.has_work) return firstRun();
      if (!days.rows.length)
        return [notices, empty(`No work${filtered} in this period`, "Try an earlier one.")];
      return [
        headline(days.totals),
        notices,
        ["month", "week"].includes(period.span) && days.totals.requests > 0 && chart(days, period),
        h("section.by-key", {}, tabs("by", by, keys), loaded(byKey, table)),
      ];
    }
    const chosenClient = client && select("Client", "client", [["", "All clients"]]);
    const csv = actionButton("CSV", () => download("reports/usage", { ...query, by, format: "csv" }));
    return [
      picker,
      h("div.filters", {}, chosenClient, agentSelect(), chips({ project, ticket }), csv),
      loaded(byDay, drawn),
    ];
  };
}

/**
 * The rows come with their key, since the last ones stay on the screen while others load.
 *
 * @param {Query} query
 * @param {AbortSignal} signal
 * @returns {Promise<UsageReport & { by: string }>}
 */
async function loadRows(query, signal) {
  return { ...(await call("reports/usage", { query, signal })), by: query.by };
}

/** @param {UsageReport & { by: string }} report */
const table = (report) => usageTable(KEYS.get(report.by) ?? "", report, (row) => nameOf(row, report.by));

/** @param {Spending} totals */
function headline(totals) {
  const unpriced = totals.unpriced_requests;
  return h(
    "dl.stats",
    {},
    youAndAgents({
      focus_minutes: Math.round(totals.focus_minutes ?? 0),
      agent_minutes: totals.agent_minutes ?? 0,
    }),
    stat("Cost", cost(totals), LIST_PRICE),
    stat(
      "Tokens",
      tokens(allTokens(totals)),
      `In ${counted(totals.requests, "request")}, ${unpriced ? `${unpriced} without a price` : "all priced"}`,
    ),
  );
}

/**
 * @param {UsageRow} row
 * @param {string} by
 */
function nameOf(row, by) {
  if (by === "session")
    return [
      sessionLink(row.key, row.title),
      facts([
        personOfRow(row.person),
        row.project,
        row.agent && agentName(row.agent),
        row.date && shortDay(row.date),
      ]),
    ];
  const breakdown = addressWith({ client: row.key, by: "ticket" });
  if (by === "client") return link(breakdown, h("bdi", {}, row.key));
  if (by === "day" || by === "week")
    return link(viewAddress({ view: "timeline", span: by, date: row.key }), dayWithYear(row.key));
  if (by !== "ticket") return h("bdi", {}, by === "agent" ? agentName(row.key) : row.key);
  const days = addressWith({ span: "all", date: "", by: "day", client: row.client, ticket: row.key });
  const name = h("bdi", {}, row.key || "No ticket");
  return [row.key ? link(days, name) : name, row.client && facts([row.client])];
}

/**
 * It shows the cost, or the tokens where nothing has a price.
 *
 * @param {UsageReport} report
 * @param {Period} period
 */
function chart({ rows, totals }, period) {
  const isPriced = Number(totals.cost_usd) > 0;
  /** @param {Spending} sum */
  const size = (sum) => (isPriced ? Number(sum.cost_usd) : allTokens(sum));
  /** @param {Spending} sum */
  const figure = (sum) => (isPriced ? cost(sum) : `${tokens(allTokens(sum))} tokens`);
  const largest = rows.reduce((most, row) => (size(row) > size(most) ? row : most));
  const columns = [];
  for (let date = period.from; date <= period.to; date = addDays(date, 1)) {
    const row = rows.find(({ key }) => key === date);
    const label = row && `${shortDay(date)}: ${figure(row)}, ${counted(row.requests, "request")}`;
    const props = { href: addressWith({ span: "day", date }), title: label, "aria-label": label };
    const shape = isPriced && row?.unpriced_requests ? "i.unpriced" : "i";
    const bar = row && h("a", props, h(shape, { css: { height: percent(size(row) / size(largest)) } }));
    columns.push(h("li", { key: date }, h("div", {}, bar), h("span", {}, String(Number(date.slice(8))))));
  }
  const most = h("span.dim", {}, ` The highest is ${figure(largest)}, on ${shortDay(largest.key)}`);
  const key =
    isPriced &&
    totals.unpriced_requests > 0 &&
    h("p.hint", {}, "A striped day has work with no price, which its height leaves out.");
  return section(["By day", most], h("ol.card.columns", {}, columns), key);
}
