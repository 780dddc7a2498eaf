// Setting a client up, and changing its terms.

import { addressWith, params, replace } from "../core/address.js";
import { call, Failure } from "../core/api.js";
import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { figure } from "../core/money.js";
import { isTeam } from "../core/people.js";
import { isMember, refreshReports, setup } from "../core/server.js";
import { actionButton, choicesOf } from "./controls.js";
import { moveOrIgnore } from "./correction-forms.js";
import { openForm } from "./dialog.js";
import { folded } from "./elements.js";
import {
  dayField,
  fieldset,
  hint,
  inputField,
  linesField,
  menuField,
  radios,
  sideBySide,
  textField,
  tickBox,
} from "./fields.js";
import { toast } from "./toast.js";

/** @import { Period } from "../core/days.js" */
/** @import { Client, Project, Rate } from "../core/types.js" */
/** @import { Fields } from "./dialog.js" */

/** @type {[value: string, label: string, explanation: string][]} */
export const BASES = [
  [
    "focus",
    "Your own time",
    "What reports call You, by your prompts and saves. Each minute goes to one client.",
  ],
  [
    "attended",
    "Agents' time that you watched",
    "The agents' work and pauses near any prompt or answer of yours.",
  ],
  [
    "active",
    "All the agents' time",
    "Every minute in which an agent worked, also while you were away. No pauses.",
  ],
  ["blocks", "Their time with its pauses", "Those minutes, and every short pause between them."],
];

/** @param {string} name */
export const clientPath = (name) => `clients/${encodeURIComponent(name)}`;

/** @param {Project} project */
export const needsAClient = (project) =>
  !project.client &&
  project.minutes + project.added_minutes + (project.editor_minutes ?? 0) > project.ignored_minutes;

/** @param {string} name */
export const editClientButton = (name) =>
  actionButton("Edit", () => editClient({ name }), { "aria-label": `Edit ${name}` });

/**
 * What can be done with a project that has no client.
 *
 * @param {string} project
 * @param {string} [person]
 * @param {Period} [period]
 */
export function projectButtons(project, person, period) {
  const correct = () => moveOrIgnore(project, { project, person }, { kind: "ignore", period });
  const setUp = () => editClient({ project });
  return [
    actionButton("Ignore or move", correct, { "aria-label": `Ignore or move ${project}` }),
    !isMember() && actionButton("Set up a client", setUp, { "aria-label": `Set up a client for ${project}` }),
  ];
}

/** @param {{ name?: string, project?: string }} about A client to change, or a project to set one up for. */
export async function editClient({ name, project: chosenProject }) {
  /** @type {[{ clients: Client[] }, { projects: Project[] }]} */
  const [{ clients }, { projects }] = await Promise.all([
    call("clients"),
    call("projects", { query: { days: 90 } }),
  ]);
  const known = clients.find((client) => client.name === name);
  const minutes = new Map(projects.filter(needsAClient).map((each) => [each.name, each.focus_minutes]));
  const offered = [...new Set([...(chosenProject ? [chosenProject] : []), ...minutes.keys()])];
  const rates = known?.rates ?? [];
  const mayRename = !known || (known.source === "store" && !known.hides_config);
  const version = known?.version ?? "new";
  /** @type {string | null | undefined} The new currency of which the user knows that it relabels the rates. */
  let warnedOf;

  /** @param {Fields} fields */
  const content = (fields) => {
    const isUntouched = !fields.basis;
    const boxes = offered.map((project, index) => {
      const checked = isUntouched ? project === chosenProject : `project ${index}` in fields;
      const about = minutes.has(project) && h("span.dim", {}, ` ${duration(minutes.get(project) ?? 0)}`);
      return tickBox({ name: `project ${index}`, checked }, h("bdi", {}, project), about);
    });
    const globsLabel = known ? "Its projects or globs, one a line" : "More projects or globs, one a line";
    const rounding = { name: "round_to", type: "number", min: 1, max: 1440, required: true };
    return [
      mayRename && textField("Name", "name", known?.name, { required: true }),
      boxes.length > 0 && fieldset("Projects that have no client yet", boxes),
      linesField(globsLabel, "globs", known?.projects.join("\n"), { placeholder: "acme/*" }),
      fieldset("What to bill", radios("basis", fields.basis ?? known?.basis ?? "focus", BASES)),
      sideBySide(
        textField("Currency, such as EUR", "currency", known?.currency),
        inputField("Round each day up to, in minutes", { ...rounding, value: String(known?.round_to ?? 1) }),
      ),
      [...rates, undefined].map((rate, index) => rateFields(rate, index, known?.currency, fields)),
      rates.length > 0 &&
        hint([
          "A new rate counts from today, unless you give another day. Earlier days keep theirs.",
          isTeam() && " A person's first rate counts for all their open days.",
        ]),
      details(known),
      known?.source === "config" &&
        hint("This client is in the settings. Saving stores it, and the stored one takes over."),
    ];
  };

  /** @param {Fields} fields */
  async function submit(fields) {
    const chosenName = fields.name?.trim() ?? known?.name;
    if (chosenName !== known?.name && clients.some((client) => client.name === chosenName)) {
      throw new Failure(`There is a client named ${chosenName} already. Edit that one instead.`, 409);
    }
    const ticked = offered.filter((_, index) => `project ${index}` in fields);
    const kept = rates.flatMap((_, index) => enteredRate(fields, index));
    const [added] = enteredRate(fields, rates.length);
    const theirs = kept.filter((rate) => rate.person === added?.person);
    if (added && theirs.length) added.from ??= setup.today;
    const body = {
      projects: [...fields.globs.split("\n").filter((glob) => glob.trim()), ...ticked],
      basis: fields.basis,
      round_to: Number(fields.round_to),
      currency: fields.currency.trim() || null,
      rates: [
        ...kept.filter((rate) => !theirs.includes(rate) || rate.from !== added?.from || !added),
        ...(added ? [added] : []),
      ],
      budget_hours: Number(fields.budget_hours) || null,
      ticket_keys: fields.ticket_keys.split(/[\s,]+/).filter(Boolean),
      locale: fields.locale,
      address: fields.address,
      reference: fields.reference,
    };
    const path = clientPath(known?.name ?? chosenName);
    const query = { version, strict: body.currency !== warnedOf, new_name: chosenName };
    const saved = await call(path, { method: "PUT", body, query }).catch((failure) => {
      if (failure.code !== "mixed_currencies") throw failure;
      warnedOf = body.currency;
      throw new Failure(`${failure.message} To keep those rates all the same, save again.`, failure.status);
    });
    if (known && params().client === known.name) replace(addressWith({ client: saved.name }));
    refreshReports();
    toast([`Saved ${chosenName}.`, ...saved.notices].join(" "));
  }
  openForm({ title: known ? `Edit ${known.name}` : "Set up a client", content, submit });
}

/** @param {Client | undefined} known */
function details(known) {
  const budget = {
    name: "budget_hours",
    type: "number",
    min: 0,
    step: "any",
    value: String(known?.budget_hours ?? ""),
  };
  return folded(
    "extras",
    "Budget, tickets and the client's copy",
    sideBySide(
      inputField("Hours a month", budget),
      inputField("Ticket keys, such as ACME", { name: "ticket_keys", value: known?.ticket_keys?.join(", ") }),
    ),
    sideBySide(
      textField("Locale, such as de_DE", "locale", known?.locale),
      textField("Reference, such as an order", "reference", known?.reference),
    ),
    linesField("Their address", "address", known?.address, { rows: 3, maxlength: 1000 }),
  );
}

/**
 * @param {Rate | undefined} rate
 * @param {number} index
 * @param {string | null | undefined} currency
 * @param {Fields} fields
 */
function rateFields(rate, index, currency, fields) {
  const isLater = !rate && index > 0;
  const people = [...new Set([...setup.people, ...(rate?.person ? [rate.person] : [])])];
  const value = rate && figure(rate.rate, currency, false);
  // A comma before three digits could be either mark, so it isn't guessed at.
  const format = {
    pattern: " *\\d+(\\.\\d+|,\\d\\d?)? *",
    title: "A number such as 95.50",
    inputmode: "decimal",
  };
  const fromLabel = index ? "From" : "From, if not always";
  const whose = { name: `person ${index}`, value: fields[`person ${index}`] ?? rate?.person ?? "" };
  return sideBySide(
    textField(isLater ? "New rate for an hour" : "Rate for an hour", `rate ${index}`, value, format),
    dayField(isLater ? "From, if not today" : fromLabel, `from ${index}`, rate?.from),
    people.length > 0 && menuField("For", [["", "Everyone"], ...choicesOf(people)], whose),
  );
}

/**
 * @param {Fields} fields
 * @param {number} index
 * @returns {Rate[]} None if it was left empty.
 */
function enteredRate(fields, index) {
  const rate = fields[`rate ${index}`].trim().replace(",", ".");
  const [from, person] = ["from", "person"].map((name) => fields[`${name} ${index}`] || undefined);
  return rate ? [{ rate, from, person }] : [];
}
