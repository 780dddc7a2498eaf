// A client's bill by person, by ticket, and against its budget.

import { viewAddress } from "../core/address.js";
import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { amountsOf, figure } from "../core/money.js";
import { cost } from "./costs.js";
import { folded, link, table, tableRow } from "./elements.js";

/** @import { Period } from "../core/days.js" */
/** @import { Account, Budget, PersonTotals, TicketTime } from "../core/types.js" */

/** Usage takes these for no ticket. */
const TRUNKS = ["main", "master", "trunk", "develop", "HEAD"];

/** @param {PersonTotals[]} people */
export function peopleTable(people) {
  if (people.length < 2) return null;
  const lines = people.map(({ person, totals }) =>
    tableRow(h("bdi", {}, person), duration(totals.billed_minutes), amountsOf(totals).join(" + ") || "–"),
  );
  return folded("tickets", "By person", table("effects", ["Person", "Billed", "Amount"], lines));
}

/**
 * @param {Account} account
 * @param {Period} period
 */
export function ticketTable({ client, currency, tickets }, period) {
  if (!tickets.some(({ ticket }) => ticket)) return null;
  /** @param {TicketTime} time */
  function line({ ticket, billed_minutes: minutes, amount, cost_usd = null, cost_is_short: isShort }) {
    const days = viewAddress({ view: "usage", span: "all", by: "day", client, ticket });
    const search = {
      view: "sessions",
      q: ticket?.replace(/^#(\d+)$/, "$1-"),
      from: period.from,
      to: period.to,
    };
    const name = ticket
      ? [
          TRUNKS.includes(ticket) ? ticket : link(days, h("bdi", {}, ticket)),
          " ",
          h("a.link.dim", { href: viewAddress(search), "aria-label": `Sessions of ${ticket}` }, "sessions"),
        ]
      : "No ticket";
    const spent = cost_usd && cost({ cost_usd, unpriced_requests: Number(isShort ?? false) });
    return tableRow(name, duration(minutes), amount ? figure(amount, currency) : "–", spent || "–");
  }
  const byTicket = table("effects", ["Ticket", "Billed", "Amount", "Agent cost"], tickets.map(line));
  const rounding = h(
    "p.hint",
    {},
    "Each day's rounding is spread over its tickets. Usage has the time without it.",
  );
  return folded("tickets", "By ticket", byTicket, rounding);
}

/** @param {Budget | null | undefined} budget */
export function budgetBar(budget) {
  if (!budget) return null;
  const { hours, month, billed_minutes: minutes } = budget;
  const text = `${duration(minutes)} of ${hours} hours in ${month}: ${Math.floor((minutes * 100) / (hours * 60))}%`;
  // As text, since a bar that was never given a value reads as 0 too, and looks busy.
  return h("label.budget.dim", {}, h("progress", { max: hours * 60, value: String(minutes) }), text);
}
