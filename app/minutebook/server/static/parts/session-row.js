// A session as a list shows it.

import { sessionAddress } from "../core/address.js";
import { h } from "../core/dom.js";
import { agentName, ago, dateAndTime, duration, minutesBetween, now, sessionName } from "../core/format.js";
import { isWaiting, stateOf } from "../core/live.js";
import { isYou, personOfRow } from "../core/people.js";
import { facts, itemText } from "./elements.js";
import { icon } from "./icons.js";

/** @import { Content } from "../core/dom.js" */
/** @import { Group, LiveRow, Row } from "../core/types.js" */

/**
 * @param {string} id
 * @param {string | null | undefined} title
 */
export function sessionLink(id, title) {
  const props = { href: sessionAddress(id), "data-key": `session ${id}`, "data-action": "open" };
  return h("a", props, h("bdi", {}, sessionName(title, id)));
}

/** @param {Partial<Row>} row */
export function state(row) {
  if (row.isWaitingForPermission) {
    const text = row.mayBeRunning ? "Needs permission, or is running" : "Needs permission";
    return h("span.state.waiting", {}, text);
  }
  if (row.isWaitingForUserQuestion) return h("span.state.waiting", {}, "Has a question");
  if (row.hasActivePrompt) return h("span.state.running", {}, "Running");
  if (stateOf(row) !== "finished") return null;
  if (row.hasTurnError) return h("span.state.finished.problem", {}, "Failed");
  return h("span.state.finished", {}, isYou(row.person) ? "Your turn" : "Their turn");
}

/** @param {string} since */
function howLong(since) {
  const minutes = Math.floor(minutesBetween(since, now()));
  const text = minutes < 1 ? "for under a minute" : `for ${duration(minutes)}`;
  return h("time", { datetime: since, title: `Since ${dateAndTime(since)}` }, text);
}

/**
 * @param {Row} row
 * @param {Group[]} groups
 */
export function groupTag(row, groups) {
  const group = groups.find((each) => each.id === row.groupId);
  return group && h("bdi.tag.group", { css: { "--color": group.color } }, group.name);
}

export const pinMarker = () => h("span.pinned", { role: "img", "aria-label": "Pinned" }, icon("pin"));

/** @param {Partial<Row>[]} rows */
export const hasSeveralMachines = (rows) => new Set(rows.map((row) => row.machine).filter(Boolean)).size > 1;

/**
 * @param {LiveRow & Partial<Row>} row It has only its live state until the catalog has loaded.
 * @param {{ tag?: Content, actions?: Content, showsMachine?: boolean, showsHowLong?: boolean }} options
 */
export function sessionRow(row, { tag, actions, showsMachine, showsHowLong }) {
  const id = row.sessionId;
  // Beside a state, the time of its last work would read as how long that state has lasted.
  const at = !state(row) && (row.updatedAt ?? row.createdAt);
  const lastWork = at && h("time", { datetime: at }, ago(at));
  const name = [row.isPinned && !actions && pinMarker(), sessionLink(id, row.displayName), tag];
  const about = facts([
    row.project,
    // To find the terminal by.
    isWaiting(row) && row.workspaceCwd !== row.project && row.workspaceCwd,
    row.branch,
    row.agent && agentName(row.agent),
    showsMachine && row.machine,
    personOfRow(row.person),
  ]);
  const worked = h("span", {}, `Agents ${duration(row.activeMinutes ?? 0)}`);
  return h(
    "li.session",
    { key: id, "data-id": id, "data-row": id },
    itemText(name, about),
    h("div.how", {}, state(row), showsHowLong && row.stateSince && howLong(row.stateSince)),
    h("div.when", {}, worked, !showsHowLong && lastWork),
    actions && h("div.actions", {}, actions),
  );
}
