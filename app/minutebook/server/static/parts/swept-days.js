// The days that are past retention, which have totals and nothing to draw.

import { shortDay } from "../core/days.js";
import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { namesPeople, whoseTime } from "../core/people.js";
import { table } from "./tables.js";

/** @import { Entry } from "../core/types.js" */

/** @param {Entry[]} entries Newest first. */
export function sweptDays(entries) {
  if (!entries.length) return null;
  const inOrder = [...entries].sort((one, other) => one.work_date.localeCompare(other.work_date));
  return h(
    "section.swept-days",
    {},
    h("h2", {}, "Past retention", h("span.dim", {}, " Only the totals are kept")),
    h("div.card", {}, table("effects", ["Day", "Project", whoseTime(), "Agents"], inOrder.map(line))),
  );
}

/** @param {Entry} entry */
function line({ work_date: date, project, person, focus_minutes: focus = 0, agent_minutes: agents }) {
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, shortDay(date)),
    h("th", { scope: "row" }, h("bdi", {}, project), namesPeople() && h("bdi.dim", {}, ` ${person}`)),
    h("td", {}, duration(focus)),
    h("td", {}, duration(agents)),
  );
}
