// A timesheet's files, and the calendar's address.

import { download } from "../core/api.js";
import { h } from "../core/dom.js";
import { field } from "./controls.js";
import { copyable } from "./copyable.js";
import { openForm } from "./dialog.js";
import { prose } from "./messages.js";
import { toastFailure } from "./toast.js";

/** @import { Query, Setup } from "../core/types.js" */

const TIMESHEET = "reports/timesheet";

/**
 * @param {Query} query
 * @param {string[]} people
 */
export function downloads(query, people) {
  /**
   * @param {string} tool
   * @param {string} format
   */
  function askForEmail(tool, format) {
    const required = people.some((person) => !person.includes("@"));
    const input = h("input", {
      name: "email",
      type: "email",
      required,
      value: localStorage.getItem("email"),
    });
    openForm({
      title: `CSV for ${tool}`,
      content: field(`Your email address in ${tool}, which its import needs`, input),
      action: "Download",
      submit({ email }) {
        localStorage.setItem("email", email);
        return download(TIMESHEET, { ...query, format, email });
      },
    });
  }
  return h(
    "div.buttons",
    {},
    h(
      "button",
      { onclick: () => download(TIMESHEET, { ...query, format: "csv" }).catch(toastFailure) },
      "CSV",
    ),
    h("button", { onclick: () => askForEmail("Toggl Track", "toggl") }, "Toggl CSV"),
    h("button", { onclick: () => askForEmail("Kimai", "kimai") }, "Kimai CSV"),
  );
}

/** @param {Setup} setup */
export function calendarAddress({ calendar }) {
  if (calendar) return copyable("The calendar's address", new URL(calendar, location.href).href);
  return h(
    "p.dim",
    {},
    prose("Set `read_token` on the server to get an address that calendars can subscribe to."),
  );
}
