// Making and undoing corrections. Each form shows what it will do to the amounts.

import { call, Failure, withoutEmpty } from "../core/api.js";
import { addDays, dayWithYear } from "../core/days.js";
import { h } from "../core/dom.js";
import { clock, dateAndTime, duration, minutesBetween, sessionName } from "../core/format.js";
import { timeAndMoney } from "../core/money.js";
import { namesPeople } from "../core/people.js";
import { hasClients, refreshReports, setup } from "../core/server.js";
import { actionButton } from "./controls.js";
import { openForm } from "./dialog.js";
import { table, tableRow } from "./elements.js";
import { dayField, fieldset, hint, radios, sideBySide, textField } from "./fields.js";
import { notice } from "./messages.js";
import { toast } from "./toast.js";

/** @import { Period } from "../core/days.js" */
/** @import { Content } from "../core/dom.js" */
/** @import { Correction, Effects, Query, SheetRow, Stretch } from "../core/types.js" */
/** @import { Fields, Form } from "./dialog.js" */

// A project may be named by its folder, which can be longer than other names.
const A_PROJECT = { required: true, maxlength: null };

/** @type {(label: string, name: string, value?: string, required?: boolean) => Content} */
const timeField = (label, name, value, required) =>
  textField(label, name, value, { required, placeholder: name === "start" ? "14:30" : "3pm" });

/** The names that time can go to. They are only suggestions, so a form opens without them too. */
export async function destinations() {
  /** @type {{ names: string[] }} */
  const { names } = await call("dashboard/destinations").catch(() => ({ names: [] }));
  return names;
}

/** What time can go to. Someone who bills nobody has only projects. */
export const destinationLabel = () => (hasClients() ? "Project or client" : "Project");

const noChange = () => (hasClients() ? "No amount changes." : "No total changes.");

/** @param {Effects["effects"]} effects */
function daysCovered(effects) {
  const days = effects.flatMap((each) => [each.first_date, each.last_date]).sort();
  const ends = days.filter((_, index) => index === 0 || index === days.length - 1);
  return h("p.dim", {}, `Totals for ${[...new Set(ends)].map(dayWithYear).join(" to ")}.`);
}

/** @param {Effects} found */
function effectsTable(found) {
  const effects = [...found.effects, ...found.supplements];
  const rows = effects.map((effect) =>
    tableRow(h("bdi", {}, billedTo(effect)), timeAndMoney(effect.before), timeAndMoney(effect.after)),
  );
  const changes = rows.length
    ? [table("effects", ["For", "Now", "After this"], rows), daysCovered(effects)]
    : h("p.dim", {}, noChange());
  return [asUnderstood(found), changes, found.notices.map(notice)];
}

/** @param {Effects["effects"][number]} effect */
function billedTo({ client, statement, is_set_up: isSetUp }) {
  if (statement) return `${client}, by a supplement to statement ${statement}`;
  return isSetUp || namesPeople() ? client : `You, on ${client}`;
}

/** @param {Effects} found */
function asUnderstood({ start, end }) {
  if (!start || !end) return null;
  const minutes = minutesBetween(start, end);
  const length = minutes < 24 * 60 ? `: ${duration(minutes)}` : "";
  return h("p", {}, `From ${dateAndTime(start)} until ${dateAndTime(end)}${length}.`);
}

/**
 * @param {Pick<Form, "title" | "content" | "action">} form
 * @param {(fields: Fields) => Query} toCorrection
 */
function openCorrection(form, toCorrection) {
  /** @type {(path: string, fields: Fields) => Promise<any>} */
  const send = async (path, fields) =>
    call(path, { method: "POST", body: withoutEmpty(toCorrection(fields)) });
  openForm({
    ...form,
    preview: (fields) => send("corrections/preview", fields).then(effectsTable),
    async submit(fields) {
      /** @type {Correction} */
      const made = await send("corrections", fields);
      refreshReports();
      toast(`Corrected. ${summary(made)}`, () => undoCorrection(made.id));
    },
  });
}

/** @param {Pick<Effects, "effects" | "supplements">} found */
export function summary({ effects, supplements }) {
  const changes = [...effects, ...supplements].map(
    (effect) => `${billedTo(effect)}: ${timeAndMoney(effect.before)} → ${timeAndMoney(effect.after)}.`,
  );
  return changes.slice(0, 3).join(" ") || noChange();
}

/**
 * @param {number} id
 * @returns {Promise<Correction>}
 */
export async function undoCorrection(id) {
  const undone = await call(`corrections/${id}`, { method: "DELETE" });
  refreshReports();
  return undone;
}

/** @type {(known: Parameters<typeof addTime>[0]) => Content} */
export const addTimeButton = (known) => setup.can_write && actionButton("Add time", () => addTime(known));

/** @param {{ date: string, project?: string, person?: string, stretch?: Stretch }} known */
export async function addTime({ date, project, person = setup.person, stretch }) {
  const tz = setup.timezone;
  const offered = asOffered(date, stretch);
  const content = [
    textField(destinationLabel(), "project", project, { ...A_PROJECT, offered: await destinations() }),
    sideBySide(
      dayField("Day", "date", date, { required: true }),
      timeField("From", "start", offered.start, true),
      timeField("Until", "end", offered.end, true),
    ),
    hint(`Times are in ${tz}. Agents that ran meanwhile give these minutes up.`),
    textField("What it was", "note", "", { maxlength: 1000 }),
    namesPeople() && textField("Whose time", "person", person, { required: true, offered: setup.people }),
  ];
  openCorrection({ title: "Add time", content, action: "Add" }, (fields) => ({
    kind: "add",
    // Someone who works alone may have their time under another name than the server's.
    person,
    ...fields,
    ...offered.exact(fields),
    tz,
  }));
}

/**
 * A stretch as a form offers it. Where the clocks go back, only its instants tell two like times apart.
 *
 * @param {string | undefined} date
 * @param {Stretch | undefined} stretch
 */
function asOffered(date, stretch) {
  const start = stretch && clock(stretch[0]);
  const end = stretch && clock(stretch[1]).replace("00:00", "24:00");
  /** @param {Fields} fields */
  const exact = (fields) =>
    stretch && fields.date === date && fields.start === start && fields.end === end
      ? { start: stretch[0], end: stretch[1] }
      : {};
  return { start, end, exact };
}

/**
 * @param {string} name Of the session or the project.
 * @param {{ session_id?: string, project?: string, person?: string }} subject
 * @param {{ date?: string, stretch?: Stretch, kind?: string, period?: Period }} known
 */
export async function moveOrIgnore(name, subject, { date, stretch, kind = "move", period } = {}) {
  const names = await destinations();
  const tz = setup.timezone;
  const { start, end, exact } = asOffered(date, stretch);
  /** @param {Fields} fields */
  const content = ({ kind: chosen = kind, reach = "period" }) => [
    radios("kind", chosen, [
      ["move", `Move it to another ${destinationLabel().toLowerCase()}`],
      [
        "ignore",
        "Ignore it",
        "It stays in the timeline and in the agents' time. It leaves your own time, the cost, the timesheets and the calendar.",
      ],
    ]),
    chosen === "move" && textField("Move to", "to", "", { ...A_PROJECT, offered: names }),
    sideBySide(
      dayField("Day", "date", date),
      timeField("From", "start", start),
      timeField("Until", "end", end),
    ),
    period
      ? fieldset(
          "Without a day, it covers",
          radios("reach", reach, [
            ["period", `This ${period.span}`],
            ["always", "All time, the future included"],
          ]),
        )
      : hint(
          "Without times, it covers the whole day. Without a day too, it covers all time, the future included.",
        ),
    namesPeople() &&
      !subject.session_id &&
      hint(subject.person ? `Only the time of ${subject.person}.` : "It covers everyone's time there."),
  ];
  openCorrection({ title: `Correct ${name}`, content, action: "Correct" }, ({ reach, ...fields }) => {
    if (!fields.date && (fields.start || fields.end)) throw new Failure("Choose a day for these times.", 400);
    const days = period &&
      reach === "period" &&
      !fields.date && { start: period.from, end: addDays(period.to, 1) };
    return { ...subject, ...fields, ...exact(fields), ...days, tz };
  });
}

/**
 * @param {{ session_id: string, title?: string | null }} session
 * @param {{ date: string, stretch?: Stretch }} when
 */
export function correctSessionButton({ session_id, title }, when) {
  const name = sessionName(title, session_id);
  const correct = () => moveOrIgnore(name, { session_id }, when);
  return actionButton("Correct", correct, { "aria-label": `Correct ${name}` });
}

/** @param {SheetRow} row */
export function describeDay({ client, date, person, description }) {
  const content = [
    textField("Description", "note", description, { required: true, maxlength: 1000 }),
    hasClients() && hint("The client reads this on the statement."),
  ];
  openCorrection({ title: `${client}, ${dayWithYear(date)}`, content }, ({ note }) => ({
    kind: "note",
    client,
    date,
    person,
    note,
  }));
}
