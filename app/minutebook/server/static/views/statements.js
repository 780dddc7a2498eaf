// The list of statements.

import { statementAddress, viewAddress } from "../core/address.js";
import { longDate } from "../core/days.js";
import { h } from "../core/dom.js";
import { counted, duration } from "../core/format.js";
import { timeAndMoney } from "../core/money.js";
import { Resource } from "../core/resource.js";
import { heading } from "../parts/controls.js";
import { facts, itemText, link, listItem } from "../parts/elements.js";
import { empty, loaded } from "../parts/messages.js";

/** @import { StatementSummary, View } from "../core/types.js" */

/** @type {View} */
export function statementsView(signal) {
  /** @type {Resource<{ statements: StatementSummary[] }>} */
  const found = new Resource(signal, "statements");
  /** @type {Resource<{ statements: StatementSummary[] }>} The same with their changes, which take longer. */
  const reviewed = new Resource(signal, "statements");
  const hours = link(viewAddress({ view: "timesheet" }), "a client's hours");
  const none = empty(
    "No statement yet",
    "Close one from ",
    hours,
    ". It freezes the days, and gives a file to send.",
  );
  return () => [
    heading("Statements"),
    loaded(found.for(), ({ statements }) => {
      const reviews = new Map(
        reviewed.for({ review: true }).value?.statements.map((each) => [each.id, each]),
      );
      const items = statements.map((statement) => item(statement, reviews.get(statement.id)));
      return items.length ? h("ul.card.list", {}, items) : none;
    }),
  ];
}

/**
 * @param {StatementSummary} statement
 * @param {StatementSummary | undefined} review
 */
function item({ id, client, from, to, status, supplements, totals, amounts_due: amounts }, review) {
  const link = h(
    "a",
    { href: statementAddress(id), "data-key": `statement ${id}` },
    `Statement ${id}: `,
    h("bdi", {}, client),
  );
  const tags = [
    status === "void" && h("span.tag.plain", {}, "Void"),
    review?.changed_days ? h("span.tag", {}, `${counted(review.changed_days, "day")} changed`) : null,
    review?.late_minutes ? h("span.tag", {}, `${duration(review.late_minutes)} late`) : null,
  ];
  const about = facts([
    `${longDate(from)} to ${longDate(to)}`,
    supplements !== null && `A supplement to statement ${supplements}`,
  ]);
  return listItem(id, itemText([link, tags], about), h("div.when", {}, timeAndMoney({ ...totals, amounts })));
}
