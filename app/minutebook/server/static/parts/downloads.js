// A timesheet's files, and the calendar's address.

import { params, viewAddress } from "../core/address.js";
import { download, queryOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { setup } from "../core/server.js";
import { actionButton, copyable } from "./controls.js";
import { openForm } from "./dialog.js";
import { buttonRow, link } from "./elements.js";
import { inputField } from "./fields.js";
import { prose } from "./messages.js";
import { toast } from "./toast.js";

/** @import { Query } from "../core/types.js" */

const TIMESHEET = "reports/timesheet";

/**
 * @param {Query} query
 * @param {string[]} people
 * @param {boolean} disabled While the sheet loads, since the `people` are then the last one's.
 */
export function downloads(query, people, disabled) {
  const withoutEmail = people.filter((person) => !person.includes("@"));
  const toggl = () => forImport("Toggl Track", { ...query, format: "toggl" }, withoutEmail);
  const kimai = () => forImport("Kimai", { ...query, format: "kimai" }, withoutEmail);
  return buttonRow(
    actionButton("CSV", () => download(TIMESHEET, { ...query, format: "csv" })),
    actionButton("Tickets CSV", () => download(TIMESHEET, { ...query, format: "csv", by: "ticket" })),
    actionButton("Worklog CSV", () => download(TIMESHEET, { ...query, format: "worklog" })),
    actionButton("Toggl CSV", toggl, { disabled }),
    actionButton("Kimai CSV", kimai, { disabled }),
  );
}

/**
 * An address is remembered for the person whose it is, and for nobody else.
 *
 * @param {string} tool
 * @param {Query} query
 * @param {string[]} withoutEmail
 */
function forImport(tool, query, withoutEmail) {
  const [person, ...others] = withoutEmail;
  if (others.length) return toast(`${tool} needs each person's email address. Choose one person at a time.`);
  if (!person) return save(tool, query);
  const key = `email ${person}`;
  const whose = person === "me" ? "Your email address" : `The email address of ${person}`;
  const props = { name: "email", type: "email", required: true, value: localStorage.getItem(key) };
  return openForm({
    title: `CSV for ${tool}`,
    content: inputField(`${whose} in ${tool}, which its import needs`, props),
    action: "Download",
    submit({ email }) {
      localStorage.setItem(key, email);
      return save(tool, { ...query, email });
    },
  });
}

/**
 * Kimai's file has notices of its own, such as a name that had to change. The page has Toggl's already.
 *
 * @param {string} tool
 * @param {Query} query
 */
async function save(tool, query) {
  const notices = await download(TIMESHEET, query);
  if (query.format !== "kimai") return;
  const content = h("p", {}, prose(notices));
  openForm({ title: `Before you import it into ${tool}`, content, action: "Done", submit: async () => {} });
}

export function calendarAddress() {
  const { calendar, role } = setup;
  const { person } = params();
  const address = person ? `${calendar}?${queryOf({ person })}` : calendar;
  if (calendar && address) return copyable("The calendar's address", new URL(address, location.href).href);
  if (role !== "admin")
    return h("p.dim", {}, "Ask an admin for a calendar token, which comes with its address.");

  const people = link(viewAddress({ view: "people" }), "People");
  return h("p.dim", {}, "Make a calendar token under ", people, ". It opens that person's feed alone.");
}
