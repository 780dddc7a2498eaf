// Importing added time: a file and its days first, and then a list to tick.

import { call, Failure, withoutEmpty } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted, dateAndTime, duration } from "../core/format.js";
import { hasClients, refreshReports, setup } from "../core/server.js";
import { destinationLabel, destinations, summary } from "./correction-forms.js";
import { openForm } from "./dialog.js";
import { dayField, hint, inputField, menuField, sideBySide, suggestions, tickBox } from "./fields.js";
import { notice } from "./messages.js";
import { toast } from "./toast.js";

/** @import { ImportResult } from "../core/types.js" */

/**
 * @typedef {object} Choice
 * @property {string} key
 * @property {string} title
 * @property {string} start
 * @property {string} project
 * @property {string} reason Why it is left out unless it is chosen, if it is.
 * @property {boolean} isTicked
 * @property {boolean} isEdited Until it is, it follows what is chosen for its series.
 */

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

/** @param {{ from: string, to: string }} days Those that are offered. */
export function importTime(days) {
  /** @type {File | undefined} */
  let file;
  /** @param {{ target: HTMLInputElement }} event */
  const onchange = ({ target }) => {
    file = target.files?.[0];
  };

  /** @param {Record<string, string>} fields */
  const content = ({ date_order: order = "" }) => [
    inputField("File", { type: "file", accept: ".ics,.zip,.csv,.tsv,.txt", required: true, onchange }),
    hint("A calendar's .ics file, or CSV: Toggl's, Clockify's, or date, start, end, project and note."),
    sideBySide(
      dayField("First day", "from", days.from, { required: true }),
      dayField("Last day", "to", days.to, { required: true }),
    ),
    inputField("Your email", { name: "email", autocomplete: "email" }),
    hint("With it, the meetings that you didn't accept and other people's rows are left out."),
    menuField("Dates such as 03/04 in CSV", DATE_ORDERS, { name: "date_order", value: order }),
  ];
  openForm({
    title: "Import time",
    content,
    action: "Preview",
    async submit(fields) {
      const asked = { ...withoutEmpty(fields), content: await contentOf(file), tz: setup.timezone };
      const [found, names] = await Promise.all([send({ ...asked, dry_run: true }), destinations()]);
      if (!found.rows.length && !found.withdrawn && !found.left_out_rows.some((row) => row.key)) {
        const problems = found.left_out_rows.filter(({ cause }) => cause === "unreadable").slice(0, 3);
        const named = problems.map(({ title, reason }) => `${title}: ${reason}.`);
        throw new Failure(["There is nothing new on those days.", ...found.notices, ...named].join(" "), 400);
      }
      choose(asked, found, names);
    },
  });
}

/**
 * @param {File | undefined} file
 * @returns {Promise<string>} Its bytes, as Base64.
 */
function contentOf(file) {
  if (!file || file.size > MOST_BYTES) throw new Failure("Choose a file of at most 32 MB.", 400);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",").at(-1) ?? "");
    reader.onerror = () => reject(new Failure("The file can't be read. Choose it again.", 400));
    reader.readAsDataURL(file);
  });
}

/**
 * @param {object} asked
 * @param {ImportResult} found
 * @param {string[]} names
 */
function choose(asked, found, names) {
  const optional = found.left_out_rows.filter((row) => row.key);
  /** @type {Choice[]} */
  const choices = [
    ...found.rows.map(({ key, title, start, project }) => ({
      key,
      title,
      start,
      project: project ?? "",
      reason: "",
    })),
    ...optional.map(({ key, title, start, reason }) => ({
      key: key ?? "",
      title,
      start: start ?? "",
      project: "",
      reason,
    })),
  ].map((choice) => ({ ...choice, isTicked: Boolean(choice.project), isEdited: false }));
  choices.sort((one, other) => one.start.localeCompare(other.start));
  let takesBack = true;
  /** What the present choices would do. */
  let planned = found;

  const body = () => ({
    ...asked,
    choices: Object.fromEntries(
      choices.map(({ key, project, isTicked }) => [key, isTicked ? project : null]),
    ),
    take_back: takesBack,
  });
  /** @param {{ target: HTMLInputElement }} event */
  const tickTakeBack = ({ target }) => {
    takesBack = target.checked;
  };
  const isOverlapped = (/** @type {Choice} */ { title, start }) =>
    planned.left_out_rows.some(
      (row) => row.cause === "overlapped" && row.start === start && row.title === title,
    );

  openForm({
    title: "Choose what to add",
    content: () => [
      h(
        "ul.import-rows",
        {},
        choices.map((choice) => choiceRow(choice, choices, about(choice, planned, isOverlapped(choice)))),
      ),
      suggestions("projects", names),
      hint(
        `A title becomes the note${hasClients() ? ", which the client reads" : ""}. A private one doesn't.`,
      ),
      found.taken_back.length > 0 &&
        tickBox(
          { checked: takesBack, oninput: tickTakeBack },
          "Take back what this file no longer has",
          listed(found.taken_back),
        ),
      cannotBeAdded(found),
    ],
    async preview() {
      planned = await send({ ...body(), dry_run: true });
      return planned.notices.map(notice);
    },
    action() {
      const added = choices.filter((choice) => choice.isTicked && !isOverlapped(choice));
      return choices.length ? `Add ${counted(added.length, "row")}` : "Take back";
    },
    async submit() {
      const { id, added_minutes: minutes, effects } = await send(body());
      refreshReports();
      const text = `Added ${duration(minutes)}. ${summary({ effects, supplements: [] })}`;
      toast(text, id ? () => undoImport(id) : undefined);
    },
  });
}

/** @param {{ title: string, start: string | null, reason?: string }[]} rows */
const listed = (rows) =>
  rows.map(({ title, start, reason }) => {
    const facts = [title || "No title", start && dateAndTime(start), reason].filter(Boolean);
    return h("span.hint", {}, h("bdi", {}, facts.join(" · ")));
  });

/** @param {ImportResult} found */
function cannotBeAdded(found) {
  const rows = found.left_out_rows.filter(
    ({ key, cause }) => !key && !["no_project", "known"].includes(cause),
  );
  const isOpen = rows.some(({ cause }) => cause === "unreadable");
  const title = h("summary", {}, `${counted(rows.length, "row")} that can't be added`);
  return rows.length > 0 && h("details.not-added", { open: isOpen }, title, listed(rows));
}

/**
 * @param {Choice} choice
 * @param {ImportResult} planned
 * @param {boolean} isOverlapped
 */
function about({ key, start, reason }, planned, isOverlapped) {
  const row = planned.rows.find((each) => each.key === key);
  const facts = [
    dateAndTime(start),
    row && duration(row.minutes),
    row?.moved && "moved",
    row?.trimmed_minutes && `${duration(row.trimmed_minutes)} overlaps other added time`,
    isOverlapped && "wholly within other added time",
    reason,
  ];
  return facts.filter(Boolean).join(" · ");
}

/**
 * @param {Choice} choice
 * @param {Choice[]} all
 * @param {string} facts
 */
function choiceRow(choice, all, facts) {
  const { key, title, start } = choice;
  const seriesOf = (/** @type {Choice} */ each) => each.key.split(" ")[0];
  /** @param {{ target: HTMLInputElement }} event */
  const tick = ({ target }) => {
    choice.isTicked = target.checked;
    choice.isEdited = true;
  };
  /** @param {{ target: HTMLInputElement }} event */
  const name = ({ target }) => {
    choice.isEdited = true;
    const follows = (/** @type {Choice} */ other) =>
      !other.isEdited && !other.reason && seriesOf(other) === seriesOf(choice);
    for (const each of [choice, ...all.filter(follows)]) {
      each.project = target.value;
      each.isTicked = Boolean(target.value.trim());
    }
  };
  const text = [h("bdi", {}, title || "No title"), h("span.hint", {}, facts)];
  return h(
    "li",
    { key },
    tickBox({ checked: choice.isTicked, oninput: tick }, text),
    h("input", {
      value: choice.project,
      list: "projects",
      required: choice.isTicked,
      placeholder: destinationLabel(),
      autocomplete: "off",
      "aria-label": `Project of ${title}, ${dateAndTime(start)}`,
      oninput: name,
    }),
  );
}
