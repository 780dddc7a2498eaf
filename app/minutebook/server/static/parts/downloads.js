// A timesheet's files, and the calendar's address.

import { download } from "../core/api.js";
import { h } from "../core/dom.js";
import { field, hint, onSingleClick } from "./controls.js";
import { copyable } from "./copyable.js";
import { openForm } from "./dialog.js";
import { notice, prose } from "./messages.js";
import { toast } from "./toast.js";

/** @import { Query, Setup } from "../core/types.js" */

const TIMESHEET = "reports/timesheet";

/**
 * @param {Query} query
 * @param {string[]} people
 * @param {Setup} setup
 * @param {boolean} disabled While the sheet loads, since the `people` are then the last one's.
 */
export function downloads(query, people, setup, disabled) {
  const withoutEmail = people.filter((person) => !person.includes("@"));
  const kimaiHint = `Kimai reads the times in your zone there, which must be ${setup.timezone}. Its import has no currency, so set each customer's first.`;
  const toggl = () => forImport("Toggl Track", { ...query, format: "toggl" }, withoutEmail);
  const kimai = () => forImport("Kimai", { ...query, format: "kimai" }, withoutEmail, kimaiHint);
  return h(
    "div.buttons",
    {},
    h(
      "button",
      onSingleClick(() => download(TIMESHEET, { ...query, format: "csv" })),
      "CSV",
    ),
    h("button", { ...onSingleClick(toggl), disabled }, "Toggl CSV"),
    h("button", { ...onSingleClick(kimai), disabled }, "Kimai CSV"),
  );
}

/**
 * An address is remembered for the person whose it is, and for nobody else.
 *
 * @param {string} tool
 * @param {Query} query
 * @param {string[]} withoutEmail
 * @param {string} [advice]
 */
function forImport(tool, query, withoutEmail, advice) {
  const [person, ...others] = withoutEmail;
  if (others.length) return toast(`${tool} needs each person's email address. Choose one person at a time.`);
  if (!person && !advice) return download(TIMESHEET, query);
  const key = `email ${person}`;
  const whose = person === "me" ? "Your email address" : `The email address of ${person}`;
  const input = h("input", {
    name: "email",
    type: "email",
    required: true,
    value: localStorage.getItem(key),
  });
  return openForm({
    title: `CSV for ${tool}`,
    content: [person && field(`${whose} in ${tool}, which its import needs`, input), advice && hint(advice)],
    action: "Download",
    submit({ email }) {
      if (email) localStorage.setItem(key, email);
      return download(TIMESHEET, { ...query, email });
    },
  });
}

/** @param {Setup} setup */
export function calendarAddress({ calendar, role }) {
  const warning =
    "This address holds the `read_token`, which opens everything. A calendar token opens only a feed.";
  if (calendar)
    return [
      copyable("The calendar's address", new URL(calendar, location.href).href),
      calendar.includes("token=") && notice(warning),
    ];
  if (role === "member")
    return h("p.dim", {}, "Ask an admin for a calendar token, which comes with its address.");
  const people = h("a.link", { href: "?view=people" }, "People");
  return h(
    "p.dim",
    {},
    "Make a calendar token under ",
    people,
    prose(", or set `read_token` for everyone's time."),
  );
}
