// Pinning, renaming, grouping and archiving a session.

import { call, Failure, workspacePath } from "../core/api.js";
import { h } from "../core/dom.js";
import { sessionName } from "../core/format.js";
import { openForm } from "./dialog.js";
import { hint, textField } from "./fields.js";
import { icon } from "./icons.js";
import { toast, toastFailure } from "./toast.js";

/** @import { Content, Props } from "../core/dom.js" */
/** @import { Group, Row } from "../core/types.js" */
/** @import { IconName } from "./icons.js" */

const COLORS = ["blue", "green", "purple", "orange", "red", "yellow"];

/** @type {Set<string>} The buttons whose change is under way, each as its session and its action. */
const changing = new Set();

/**
 * @param {Row} row
 * @param {() => Promise<unknown>} reload Shows a change.
 */
export function sessionActions(row, reload) {
  const name = sessionName(row.displayName, row.sessionId);

  /**
   * @param {string} done What to announce.
   * @param {(row: Row, on: boolean) => Promise<unknown>} set
   * @param {boolean} on
   */
  async function toggle(done, set, on) {
    await set(row, on);
    const control = document.activeElement;
    const action = control instanceof HTMLElement ? control.dataset.action : undefined;
    toast(`${done} “${name}”.`, async () => {
      await set(row, !on);
      await reload();
      controlOf(row, action)?.focus();
    });
    await reload();
    // The row may have moved, and the keyboard goes with it.
    if (control?.matches(":focus-visible")) control.scrollIntoView({ block: "nearest" });
  }

  /** @type {(shape: IconName, label: string, action: () => Promise<void>, props?: Props) => Content} */
  const button = (shape, label, action, props) => {
    const labels = { title: label, "aria-label": `${label} ${name}`, "data-action": shape };
    return h(
      "button.quiet",
      { ...labels, ...once(`${row.sessionId} ${shape}`, action), ...props },
      icon(shape),
    );
  };
  const pin = () => toggle(row.isPinned ? "Unpinned" : "Pinned", setPinned, !row.isPinned);
  return [
    button("pin", "Pin", pin, { "aria-pressed": String(Boolean(row.isPinned)) }),
    button("edit", "Edit", () => edit(row, reload)),
    row.isArchived
      ? button("restore", "Unarchive", () => toggle("Unarchived", setArchived, false))
      : button("archive", "Archive", () => toggle("Archived", setArchived, true)),
  ];
}

/** @type {(row: Row, action: string | undefined) => HTMLElement | null} */
const controlOf = (row, action) =>
  document.querySelector(`[data-row="${row.sessionId}"] [data-action="${action}"]`);

/**
 * By a double-click's second click, or a held key's repeat, another row has taken this one's place.
 *
 * @param {string} key
 * @param {() => Promise<void>} action
 */
function once(key, action) {
  return {
    /** @param {MouseEvent} event */
    async onclick(event) {
      if (event.detail > 1 || changing.has(key)) return;
      changing.add(key);
      await action().catch(toastFailure);
      changing.delete(key);
    },
    /** @param {KeyboardEvent} event */
    onkeydown(event) {
      if (event.repeat && event.key === "Enter") event.preventDefault();
    },
  };
}

/** @type {(row: Row, what: string, body: object) => Promise<unknown>} */
const change = (row, what, body) =>
  call(workspacePath(row.workspaceCwd, `session/${row.sessionId}/${what}`), { method: "PATCH", body });

/** @type {(row: Row, isPinned: boolean) => Promise<unknown>} */
const setPinned = (row, isPinned) => change(row, "organization", { isPinned });

/**
 * @param {Row} row
 * @param {boolean} isArchived
 */
async function setArchived(row, isArchived) {
  const path = isArchived ? "sessions/archive" : "sessions/unarchive";
  const { errors, notFound } = await call(path, { method: "POST", body: { sessionIds: [row.sessionId] } });
  if (errors.length) throw new Failure(errors[0].error, 403);
  if (notFound.length) throw new Failure("That session is no longer in the list.", 404);
}

/**
 * Those that the session's own person can see.
 *
 * @param {Row} row
 */
async function groupsFor(row) {
  /** @type {{ groups: Group[] }} */
  const { groups } = await call(workspacePath(row.workspaceCwd, "session-groups"));
  return groups.filter(({ person }) => !person || person === (row.person ?? "me"));
}

/**
 * @param {Row} row
 * @param {() => Promise<unknown>} reload
 */
async function edit(row, reload) {
  const groups = await groupsFor(row);
  const title = row.displayName ?? "";
  // A try that failed on the group may have saved the name.
  let savedTitle = title;
  const groupName = groups.find((group) => group.id === row.groupId)?.name ?? "";
  const offered = groups.map((group) => group.name);
  openForm({
    title: "Edit session",
    content: [
      textField("Name", "title", title),
      hint("Leave it empty to get the agent's own title back."),
      textField("Group, new or existing", "group", groupName, { maxlength: 64, offered }),
      hint(`A group belongs to one workspace, here ${row.workspaceCwd}.`),
    ],
    async submit(fields) {
      const chosen = fields.group.trim();
      if (fields.title !== savedTitle) await change(row, "metadata", { displayName: fields.title });
      savedTitle = fields.title;
      if (chosen !== groupName) {
        const groupId = chosen ? await findOrMakeGroup(row, chosen) : null;
        await change(row, "organization", { groupId, color: null });
      }
      await reload();
    },
  });
}

/**
 * The groups are read afresh, since an earlier try at saving may have made this one.
 *
 * @param {Row} row
 * @param {string} name
 * @returns {Promise<string>} Its id.
 */
async function findOrMakeGroup(row, name) {
  const groups = await groupsFor(row);
  const existing = groups.find((group) => group.name.toLowerCase() === name.toLowerCase());
  if (existing) return existing.id;
  const body = { name, color: COLORS[groups.length % COLORS.length] };
  const { group } = await call(workspacePath(row.workspaceCwd, "session-groups"), { method: "POST", body });
  return group.id;
}
