// The catalog: search it, and organize what it finds.

import { addressWith, params } from "../core/address.js";
import { call, workspacePath } from "../core/api.js";
import { h } from "../core/dom.js";
import { Feed, PAGE } from "../core/feed.js";
import { live } from "../core/live.js";
import { rowsToReturnTo } from "../core/place.js";
import { Resource } from "../core/resource.js";
import { server, setup } from "../core/server.js";
import { dayParam, heading, tabs } from "../parts/controls.js";
import { link } from "../parts/elements.js";
import { firstRun } from "../parts/first-run.js";
import { clearFilters, empty, failed, loaded } from "../parts/messages.js";
import { sessionActions } from "../parts/session-actions.js";
import { sessionFilters } from "../parts/session-filters.js";
import { groupTag, hasSeveralMachines, sessionRow } from "../parts/session-row.js";

/** @import { Failure } from "../core/api.js" */
/** @import { Group, Query, Row, View } from "../core/types.js" */

/** @type {View} */
export function sessionsView(signal) {
  const places = new Resource(signal, loadPlaces);
  /** @type {Resource<{ groups: Group[] }>} */
  const groupList = new Resource(signal, workspacePath("", "session-groups"));
  /** @type {{ asked: string, feed: Feed, leaving: AbortController } | undefined} */
  let current;
  const inArchive = new Resource(signal, hasArchivedMatch);

  /**
   * @param {string} path
   * @param {Query} query
   */
  function feedFor(path, query) {
    const asked = JSON.stringify([path, query]);
    if (current?.asked === asked) return current.feed;
    current?.leaving.abort();
    const leaving = new AbortController();
    const wanted = Math.max(PAGE, rowsToReturnTo());
    const feed = new Feed(AbortSignal.any([signal, leaving.signal]), path, query, wanted);
    feed.value = current?.feed.value;
    current = { asked, feed, leaving };
    return feed;
  }
  const reload = async () => current?.feed.reload();

  return () => {
    const { q = "", project, workspace, agent, group, person, archive = "" } = params();
    const from = dayParam("from", "It is left out.");
    const to = dayParam("to", "It is left out.");
    const filters = { q: q.trim(), project, agent, group, person, from: from.day, to: to.day };
    const query = { ...filters, view: "organized", archiveState: archive && "archived" };
    const feed = feedFor(workspacePath(workspace, "sessions"), query);
    const groups = groupList.for({}, live.version).value?.groups;
    const known = places.for().value;
    const isFiltered = Boolean(workspace) || Object.values(filters).some(Boolean);

    const isSearch = Boolean(filters.q) && !archive;
    if (isSearch) inArchive.for({ ...filters, workspace }, live.version);
    const archived = link(addressWith({ archive: true }), "Archived sessions match too");

    /** @param {Row[]} rows */
    function list(rows) {
      if (!rows.length) return nothing(isFiltered, Boolean(archive), known?.projects.length === 0);
      const showsMachine = hasSeveralMachines(rows);
      const items = rows.map((row) => {
        const actions = setup.can_write && !row.isReadOnly && sessionActions(row, reload);
        return sessionRow(row, { showsMachine, actions, tag: groupTag(row, groups ?? []) });
      });
      const more = feed.hasMore && h("button.more", { onclick: () => showMore(feed) }, "Show more");
      return [h("ul.card", {}, items), more];
    }

    const shelves = tabs("archive", archive && "true", [
      ["", "Active"],
      ["true", "Archived"],
    ]);
    return [
      heading("Sessions", shelves),
      sessionFilters(groups && { projects: [], workspaces: [], ...known, groups }),
      from.problem,
      to.problem,
      isSearch && inArchive.isCurrent && inArchive.value && h("p.also", {}, archived, "."),
      loaded(feed, list, listingFailed),
    ];
  };
}

/**
 * @param {Query} _
 * @param {AbortSignal} signal
 * @returns {Promise<{ projects: string[], workspaces: string[] }>}
 */
async function loadPlaces(_, signal) {
  /** @type {[{ projects: string[] }, { workspaces: { cwd: string }[] }]} */
  const [{ projects }, { workspaces }] = await Promise.all([
    call("dashboard/projects", { signal }),
    call("capabilities", { signal }),
  ]);
  return { projects, workspaces: workspaces.map((each) => each.cwd).sort() };
}

/**
 * @param {Query} query
 * @param {AbortSignal} signal
 */
async function hasArchivedMatch({ workspace, ...filters }, signal) {
  const query = { ...filters, view: "organized", archiveState: "archived", size: 1 };
  const { sessions } = await call(workspacePath(String(workspace ?? ""), "sessions"), { query, signal });
  return sessions.length > 0;
}

/**
 * The keyboard goes on at the first new row, since the button has moved on or gone.
 *
 * @param {Feed} feed
 */
async function showMore(feed) {
  const lastShown = [...document.querySelectorAll(".session")].at(-1);
  await feed.more();
  if (document.activeElement?.matches(".more, h1")) {
    lastShown?.nextElementSibling?.querySelector("a")?.focus({ preventScroll: true });
  }
}

/**
 * @param {boolean} isFiltered
 * @param {boolean} inArchive
 * @param {boolean} isStoreEmpty
 */
function nothing(isFiltered, inArchive, isStoreEmpty) {
  /** @param {string} text */
  const otherShelf = (text) => link(addressWith({ archive: !inArchive }), text);
  if (isFiltered) {
    const other = otherShelf(inArchive ? "look among the active ones" : "look in the archive");
    return empty("No session matches", clearFilters(), ", or ", other, ".");
  }
  if (inArchive)
    return empty("The archive is empty", "Sessions that you archive go here, and keep their minutes.");
  if (isStoreEmpty || server.health?.syncing) return firstRun();
  return empty("No active session", otherShelf("Look in the archive"), ".");
}

/** @param {Failure} failure */
function listingFailed(failure) {
  if (failure.code !== "group_not_found") return failed(failure);
  const all = link(addressWith({ group: "" }), "Show all groups");
  return empty("That group isn't here", "It was dissolved, or belongs to another workspace. ", all, ".");
}
