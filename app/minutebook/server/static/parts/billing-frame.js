// What the billing views have in common.

import { params, viewAddress } from "../core/address.js";
import { h } from "../core/dom.js";
import { mayOpen } from "../core/server.js";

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
