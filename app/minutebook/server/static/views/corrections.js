// Every correction, with a way to undo it.

import { params } from "../core/address.js";
import { dayWithYear, periodOf } from "../core/days.js";
import { h } from "../core/dom.js";
import { dateAndTime } from "../core/format.js";
import { personOfRow } from "../core/people.js";
import { Resource } from "../core/resource.js";
import { isMember, setup } from "../core/server.js";
import { actionButton, heading } from "../parts/controls.js";
import { addTimeButton, summary, undoCorrection } from "../parts/correction-forms.js";
import { facts, itemText } from "../parts/elements.js";
import { importTime, undoImport } from "../parts/import-form.js";
import { empty, loaded } from "../parts/messages.js";
import { sessionLink } from "../parts/session-row.js";
import { toast } from "../parts/toast.js";

/** @import { Correction, View } from "../core/types.js" */

const VERBS = { add: "Added time to ", move: "Moved ", ignore: "Ignored ", note: "Described a day of " };

/** @type {View} */
export function correctionsView(signal) {
  /** @type {Resource<{ corrections: Correction[] }>} */
  const found = new Resource(signal, "corrections");
  const none = empty(
    "No correction yet",
    "Make one where you see the mistake: on a block, a session or a day's row.",
  );
  return () => [
    heading(
      "Corrections",
      addTimeButton({ date: setup.today, person: params().person }),
      setup.can_write && actionButton("Import", () => importTime(periodOf(setup.today, "month"))),
    ),
    loaded(found.for({ person: params().person }), ({ corrections }) => {
      const items = corrections.toReversed().map(item);
      return items.length ? h("ul.card.list", {}, items) : none;
    }),
  ];
}

/** @param {Correction} correction */
function item(correction) {
  const { id, session_id: session, to, person } = correction;
  const subject = session ? sessionName(correction) : h("bdi", {}, correction.client ?? correction.project);
  const name = [VERBS[correction.kind], subject, to && [" to ", h("bdi", {}, to)]];
  const about = facts([
    `Correction ${id}`,
    when(correction),
    correction.session_project,
    correction.note,
    personOfRow(person),
    `Made ${dateAndTime(correction.created_at)}${by(correction.made_by)}`,
  ]);
  const undo = async () => toast(`Undone. ${summary(await undoCorrection(id))}`);
  const author = correction.made_as === "admin" ? null : (correction.made_by ?? person);
  const mayUndo = setup.can_write && (!isMember() || author === setup.person);
  const button = mayUndo && actionButton("Undo", undo, { "aria-label": `Undo correction ${id}` });
  const buttons = [mayUndo && undoImportButton(correction.import_id), button];
  const state = correction.undone_at ? h("span.tag.plain", {}, `Undone${by(correction.undone_by)}`) : buttons;
  const isChosen = params().id === String(id);
  /** @param {HTMLElement} node */
  const afterCreate = (node) => isChosen && node.scrollIntoView({ block: "center" });
  const props = { key: String(id), "data-row": id, "aria-current": isChosen && "true", afterCreate };
  return h("li.item", props, itemText(name, about), state);
}

/** @param {number | null | undefined} id */
function undoImportButton(id) {
  if (!id) return null;
  const undo = () => undoImport(id).then(() => toast(`Import ${id} is undone.`));
  return actionButton(`Undo import ${id}`, undo);
}

/** @param {string | null | undefined} author */
const by = (author) => (author ? ` by ${author}` : "");

/** @param {Correction} correction */
function sessionName({ session_id: id, session_title: title, session_project: project }) {
  return id && project ? sessionLink(id, title) : "a session that was purged";
}

/** @param {Correction} correction */
function when({ date, start, end }) {
  if (date) return dayWithYear(date);
  const ends = [start && `From ${dateAndTime(start)}`, end && `until ${dateAndTime(end)}`];
  return ends.filter(Boolean).join(" ") || "For all time";
}
