// The search and the filters above the list of sessions.

import { addressWith, go, params, replace } from "../core/address.js";
import { call, workspacePath } from "../core/api.js";
import { isDay } from "../core/days.js";
import { h } from "../core/dom.js";
import { live } from "../core/live.js";
import { setup } from "../core/server.js";
import { actionButton, agentSelect, choicesOf, select } from "./controls.js";
import { openForm } from "./dialog.js";
import { inputField, textField } from "./fields.js";
import { toast } from "./toast.js";

/** @import { Group } from "../core/types.js" */
/** @import { Choice } from "./controls.js" */
/** @typedef {{ projects: string[], workspaces: string[], groups: Group[] }} Choices */

const TYPING_PAUSE = 200;
/** @type {Choice[]} */
const STANDING_GROUPS = [
  ["", "All"],
  ["pinned", "Pinned"],
  ["ungrouped", "Ungrouped"],
];

let typingTimer = 0;

/** @param {Choices | undefined} choices */
export function sessionFilters(choices) {
  const { projects = [], workspaces = [], groups = [] } = choices ?? {};
  const { workspace, group = "" } = params();
  const offered = groups.filter((each) => !workspace || each.workspaceCwd === workspace);
  const chosen = offered.find((each) => each.id === group);
  // A group belongs to one workspace.
  const alsoChange = STANDING_GROUPS.some(([value]) => value === group) ? {} : { group: "" };
  return h(
    "div.filters.session-filters",
    { role: "search" },
    searchField(),
    dateField("From", "from"),
    dateField("To", "to"),
    select("Project", "project", [["", "All"], ...choicesOf(projects)]),
    select("Workspace", "workspace", [["", "All"], ...choicesOf(workspaces)], { alsoChange }),
    agentSelect(),
    select("Group", "group", [...STANDING_GROUPS, ...groupChoices(offered)], {
      unknown: choices ? "Not here" : "…",
    }),
    chosen && setup.can_write && actionButton("Rename this group", () => rename(chosen)),
    chosen && setup.can_write && actionButton("Dissolve this group", () => dissolve(chosen)),
  );
}

function searchField() {
  /** @param {{ target: HTMLInputElement }} event */
  function oninput({ target }) {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(() => {
      if (!target.isConnected) return;
      // One search is one step for Back, however many keys it took.
      const move = params().q ? replace : go;
      move(addressWith({ q: target.value }));
    }, TYPING_PAUSE);
  }
  const placeholder = "Title, project, branch, agent or id";
  const props = { type: "search", value: params().q ?? "", placeholder, maxlength: 256, "data-key": "q" };
  return h("label.field.search", {}, h("span", {}, "Search"), h("input", { ...props, oninput }));
}

/**
 * @param {string} label
 * @param {string} name
 */
function dateField(label, name) {
  const day = params()[name];
  /** @param {{ target: HTMLInputElement }} event */
  function onchange({ target }) {
    // A year that is still being typed is a change too.
    const isCleared = !target.value && !target.validity.badInput;
    if (isCleared || isDay(target.value)) go(addressWith({ [name]: target.value }));
  }
  return inputField(label, { type: "date", value: isDay(day) ? day : "", onchange, "data-key": name });
}

/**
 * Groups of one name are told apart by their folders and their owners.
 *
 * @param {Group[]} groups
 * @returns {Choice[]}
 */
function groupChoices(groups) {
  const byName = Map.groupBy(groups, (group) => group.name.toLowerCase());
  return groups.map(({ id, name, workspaceCwd, person }) => {
    const alike = byName.get(name.toLowerCase()) ?? [];
    const folder = alike.some((other) => other.workspaceCwd !== workspaceCwd) && workspaceCwd;
    const owner = alike.some((other) => other.person !== person) && (person ?? "everyone");
    const about = [folder, owner].filter(Boolean).join(", ");
    return [id, about ? `${name} (${about})` : name];
  });
}

/** @param {Group} group */
const groupPath = (group) => workspacePath(group.workspaceCwd, `session-groups/${group.id}`);

/** @param {Group} group */
function rename(group) {
  openForm({
    title: "Rename this group",
    content: textField("Name", "name", group.name, { required: true, maxlength: 64 }),
    async submit(body) {
      await call(groupPath(group), { method: "PATCH", body });
      // The new catalog version brings the new name.
      await live.read();
    },
  });
}

/** @param {Group} group */
function dissolve(group) {
  openForm({
    title: `Dissolve “${group.name}”?`,
    content: h("p", {}, `Its sessions in ${group.workspaceCwd} stay, with no group. This can't be undone.`),
    action: "Dissolve",
    async submit() {
      await call(groupPath(group), { method: "DELETE" });
      go(addressWith({ group: "" }));
      toast(`Dissolved “${group.name}”.`);
    },
  });
}
