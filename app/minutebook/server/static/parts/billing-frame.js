// What the billing views have in common.

import { params, viewAddress } from "../core/address.js";
import { longDate } from "../core/days.js";
import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { Resource } from "../core/resource.js";
import { isMember, mayOpen } from "../core/server.js";

/** @import { Content } from "../core/dom.js" */
/** @import { Expiring, Setup } from "../core/types.js" */

const TABS = { timesheet: "Hours", statements: "Statements", clients: "Clients", corrections: "Corrections" };

export function billingTabs() {
  const chosen = params().view === "statement" ? "statements" : params().view;
  const tabs = Object.entries(TABS).filter(([view]) => mayOpen(view));
  const { span, date } = params();
  const links = tabs.map(([view, label]) => {
    return h(
      "a",
      {
        href: viewAddress({ view, span, date }),
        "aria-current": view === chosen && "page",
        "data-key": view,
      },
      label,
    );
  });
  return h("div.tabs.billing-tabs", {}, links);
}

/**
 * Returns a function that draws a warning for each client whose unbilled time is about to expire.
 *
 * @param {AbortSignal} signal
 * @returns {(setup: Setup) => Content}
 */
export function expiryWarnings(signal) {
  /** @type {Resource<{ expiring: Expiring[] }>} */
  const found = new Resource(signal, "reports/expiring");
  return (setup) =>
    !isMember() &&
    found.for({}, setup.today).value?.expiring.map(({ client, minutes, first_date: date, expires_on }) => {
      const href = viewAddress({ view: "timesheet", span: "month", date, client, person: "" });
      const text = `${duration(minutes)} of unbilled time for ${client} begins to expire on ${longDate(expires_on)}. `;
      return h("p.notice", {}, text, h("a.link", { href }, "Bill it now"), ".");
    });
}
