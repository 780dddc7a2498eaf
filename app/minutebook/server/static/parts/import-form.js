// Importing added time: a file and its days first, and then a list to tick.

import { call, Failure } from "../core/api.js";
import { periodOf } from "../core/days.js";
import { h } from "../core/dom.js";
import { counted, dateAndTime, duration } from "../core/format.js";
import { hasClients, refreshReports } from "../core/server.js";
import { field, hint, sideBySide, suggestions } from "./controls.js";
import { destinationLabel, destinations, summary } from "./correction-forms.js";
import { openForm } from "./dialog.js";
import { notice } from "./messages.js";
import { toast } from "./toast.js";

/** @import { ImportResult, ImportRow, Setup } from "../core/types.js" */
/** @typedef {{ row: ImportRow, project: string, isTicked: boolean }} Choice */

const MOST_BYTES = 32 * 2 ** 20;
const DATE_ORDERS = [
  ["", "As the file shows"],
  ["dmy", "Day first"],
  ["mdy", "Month first"],
];

/** @type {(body: object) => Promise<ImportResult>} */
const send = (body) => call("corrections/import", { method: "POST", body, seconds: 300 });

/** @param {number} id */
export async function undoImport(id) {
  await call(`corrections/imports/${id}`, { method: "DELETE" });
  refreshReports();
}

/**
 * @param {Setup} setup
 * @param {string} date Its month is offered.
 */
export function importTime(setup, date) {
  const month = periodOf(date, "month");
  /** @type {File | undefined} */
  let file;
  /** @param {{ target: HTMLInputElement }} event */
  const onchange = ({ target }) => {
    file = target.files?.[0];
  };
  const orders = DATE_ORDERS.map(([value, label]) => h("option", { value }, label));
  /** @param {Record<string, string>} fields */
  const content = ({ date_order: order = "" }) => [
    field("File", h("input", { type: "file", accept: ".ics,.csv,.tsv,.txt", required: true, onchange })),
    hint("A calendar's .ics file, or CSV: Toggl's, Clockify's, or date, start, end, project and note."),
    sideBySide(
      field("First day", h("input", { name: "from", type: "date", value: month.from, required: true })),
      field("Last day", h("input", { name: "to", type: "date", value: month.to, required: true })),
    ),
    field("Your email", h("input", { name: "email", autocomplete: "email" })),
    hint("With it, the meetings that you declined and other people's rows are left out."),
    field("Dates such as 03/04 in CSV", h("select", { name: "date_order", value: order }, orders)),
  ];
  openForm({
    title: "Import time",
    content,
    action: "Preview",
    async submit(fields) {
      const given = Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
      const asked = { ...given, text: await textOf(file), tz: setup.timezone };
      const [found, names] = await Promise.all([send({ ...asked, dry_run: true }), destinations()]);
      if (!found.rows.length && !found.withdrawn) {
        throw new Failure(["There is nothing new on those days.", ...found.notices].join(" "), 400);
      }
      choose(asked, found, names);
    },
  });
}

/** @param {File | undefined} file */
async function textOf(file) {
  if (!file || file.size > MOST_BYTES) throw new Failure("Choose a file of at most 32 MB.", 400);
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Failure("The file is not UTF-8 text. Save it as a calendar, or as CSV in UTF-8.", 400);
  }
}

/**
 * @param {object} asked
 * @param {ImportResult} found
 * @param {string[]} names
 */
function choose(asked, found, names) {
  /** @type {Choice[]} */
  const choices = found.rows.map((row) => ({
    row,
    project: row.project ?? "",
    isTicked: Boolean(row.project),
  }));
  openForm({
    title: "Choose what to add",
    content: () => [
      h("ul.import-rows", {}, choices.map(choiceRow)),
      suggestions("projects", names),
      hint(`A title becomes the note${hasClients() ? ", which the client reads" : ""}.`),
      found.notices.map(notice),
    ],
    action: () =>
      choices.length
        ? `Add ${counted(choices.filter((choice) => choice.isTicked).length, "row")}`
        : "Take back",
    async submit() {
      const chosen = choices.map(({ row, project, isTicked }) => [row.key, isTicked ? project : null]);
      const {
        id,
        added_minutes: minutes,
        effects,
      } = await send({ ...asked, choices: Object.fromEntries(chosen) });
      refreshReports();
      const text = `Added ${duration(minutes)}. ${summary({ effects, supplements: [] })}`;
      toast(text, id ? () => undoImport(id) : undefined);
    },
  });
}

/** @param {Choice} choice */
function choiceRow(choice) {
  const { key, title, start, minutes, moved } = choice.row;
  /** @param {{ target: HTMLInputElement }} event */
  const tick = ({ target }) => {
    choice.isTicked = target.checked;
  };
  /** @param {{ target: HTMLInputElement }} event */
  const name = ({ target }) => {
    choice.project = target.value.trim();
    choice.isTicked = Boolean(choice.project);
  };
  const about = [dateAndTime(start), duration(minutes), moved && "moved"].filter(Boolean).join(" · ");
  const text = h("span", {}, h("bdi", {}, title || "No title"), h("span.hint", {}, about));
  return h(
    "li",
    { key },
    h("label.choice", {}, h("input", { type: "checkbox", checked: choice.isTicked, oninput: tick }), text),
    h("input", {
      value: choice.row.project ?? "",
      list: "projects",
      required: choice.isTicked,
      placeholder: destinationLabel(),
      autocomplete: "off",
      "aria-label": `Project of ${title}, ${dateAndTime(start)}`,
      oninput: name,
    }),
  );
}
