// The first rows of a catalog listing, kept fresh from live state. `docs/reference/dashboard.md` has the rules.

import { asFailure, call } from "./api.js";
import { isWaiting, live, stateOf } from "./live.js";
import { redraw } from "./screen.js";

/** @import { Failure } from "./api.js" */
/** @import { CatalogPage, Query, Row } from "./types.js" */

export const PAGE = 30;
const LARGEST_PAGE = 100;
const COOL_DOWN = 3000;
// Some agents report no turns, so only a reload shows their work.
const RELOAD_EVERY = 60_000;
// How long a wait is held back, so that it can come with its session's title.
const TITLE_TIMEOUT = 500;
const NOT_LIVE = {
  hasActivePrompt: false,
  isWaitingForPermission: false,
  isWaitingForUserQuestion: false,
  hasTurnError: false,
};

/** @param {Row} row */
const activity = (row) => row.updatedAt ?? row.createdAt;

/** @type {(a: string, b: string) => number} */
const compare = (a, b) => Number(a > b) - Number(a < b);

/** @type {(a: Row, b: Row) => number} The server's order. */
const inOrder = (a, b) =>
  Number(b.isPinned ?? false) - Number(a.isPinned ?? false) ||
  compare(activity(b), activity(a)) ||
  compare(a.sessionId, b.sessionId);

export class Feed {
  /** @type {Row[] | undefined} */
  value;
  /** @type {Failure | null} */
  failure = null;
  isCurrent = false;
  hasMore = false;
  /** Whether live state is being held back until a reload has brought the names for it. */
  awaitsTitles = false;
  #signal;
  #path;
  #query;
  #wanted;
  /** @type {string | null} */
  #version = null;
  #loadedAt = Number.NEGATIVE_INFINITY;
  /** @type {Promise<void> | null} */
  #loading = null;
  /** @type {Set<string>} The sessions that have ended a turn since the last load began. */
  #completed = new Set();

  /**
   * @param {AbortSignal} signal
   * @param {string} path
   * @param {Query} query
   * @param {number} wanted How many rows.
   */
  constructor(signal, path, query, wanted) {
    this.#signal = signal;
    this.#path = path;
    this.#query = query;
    this.#wanted = wanted;
    live.addEventListener("read", (event) => this.#hear(/** @type {CustomEvent} */ (event).detail), {
      signal,
    });
    this.reload();
  }

  /** One at a time. A reload that is asked for during another one runs after it. */
  async reload() {
    const loading = Promise.resolve(this.#loading).then(() => this.#load());
    this.#loading = loading;
    await loading;
    if (this.#loading === loading) this.#loading = null;
  }

  more() {
    this.#wanted += PAGE;
    return this.reload();
  }

  async #load() {
    if (this.#signal.aborted) return;
    try {
      const before = await live.read();
      this.#completed.clear();
      const { rows, hasMore } = await this.#loadRows();
      const after = await live.read();
      this.value = rows;
      this.hasMore = hasMore;
      this.isCurrent = true;
      this.failure = null;
      this.#wanted = Math.max(this.#wanted, rows.length);
      this.#version = before === after ? after : null;
    } catch (error) {
      this.failure = asFailure(error);
      this.#version = null;
    }
    this.#loadedAt = performance.now();
    this.#showLiveState();
  }

  async #loadRows() {
    const wanted = this.#wanted;
    const lastShown = this.isCurrent ? this.value?.at(-1) : undefined;
    // With some to spare, so that rows which have come in at the top push none off the end.
    const count = lastShown ? wanted + PAGE : wanted;
    /** @type {Map<string, Row>} */
    const found = new Map();
    const { pages, isWhole } = await this.#walk(found, count, () => found.size < count);
    // A row that got new work during the walk has moved ahead of the cursor, to the top.
    if (pages > 1) await this.#walk(found, PAGE, (last, wasKnown) => last.isPinned || !wasKnown);
    const all = [...found.values()].sort(inOrder);
    const rows = all.filter((row, index) => index < wanted || (lastShown && inOrder(row, lastShown) <= 0));
    return { rows, hasMore: !isWhole || rows.length < all.length };
  }

  /**
   * Read pages from the top into `found`.
   *
   * @param {Map<string, Row>} found
   * @param {number} size
   * @param {(last: Row, wasKnown: boolean) => boolean} goesOn Is told of each page's last row.
   */
  async #walk(found, size, goesOn) {
    let cursor;
    for (let pages = 1; ; pages++) {
      /** @type {CatalogPage} */
      const page = await call(this.#path, {
        query: { ...this.#query, size: Math.min(size, LARGEST_PAGE), cursor },
        signal: this.#signal,
      });
      const last = page.sessions.at(-1);
      const known = last && found.get(last.sessionId);
      for (const row of page.sessions) found.set(row.sessionId, row);
      cursor = page.nextCursor;
      if (!cursor || !last) return { pages, isWhole: true };
      if (!goesOn(last, known !== undefined && activity(known) === activity(last))) {
        return { pages, isWhole: false };
      }
    }
  }

  /** @param {string[]} completed */
  #hear(completed) {
    for (const id of completed) this.#completed.add(id);
    if (!this.#loading) this.#reloadIfDue();
    if (!this.awaitsTitles) this.#patch();
  }

  #reloadIfDue() {
    const loaded = new Map(this.value?.map((row) => [row.sessionId, row]));
    const hasNewVersion = this.#version !== live.version;
    const canPatch = (/** @type {string} */ id) => loaded.has(id) && live.rows.get(id)?.updatedAt;
    const missesATurn = !this.#query.archiveState && ![...this.#completed].every(canPatch);
    const hasNamelessWait = [...live.rows.values()].some(
      (row) => isWaiting(row) && !loaded.get(row.sessionId)?.displayName,
    );
    // Only the catalog says since when a session has been in its state.
    const hasNewState =
      this.#query.live && this.value?.some((row) => !row.stateSince && live.rows.has(row.sessionId));
    const age = performance.now() - this.#loadedAt;
    if (hasNewVersion && !this.failure && (hasNamelessWait || this.#query.live)) {
      this.awaitsTitles = true;
      setTimeout(() => this.#showLiveState(), TITLE_TIMEOUT);
      this.reload();
    } else if (age >= (hasNewVersion || missesATurn || hasNewState ? COOL_DOWN : RELOAD_EVERY)) {
      this.reload();
    }
  }

  #showLiveState() {
    this.awaitsTitles = false;
    this.#patch();
    redraw();
  }

  #patch() {
    if (!this.value || this.#query.archiveState) return;
    for (const row of this.value) {
      const { updatedAt, person: _, ...flags } = { ...NOT_LIVE, ...live.rows.get(row.sessionId) };
      Object.assign(row, flags);
      const hasEndedATurn = (updatedAt ?? "") > activity(row);
      if (hasEndedATurn) row.updatedAt = updatedAt;
      if (hasEndedATurn && row.hasTurnError) row.state = "finished";
      if (!live.rows.has(row.sessionId)) row.state = undefined;
      if (hasEndedATurn || row.state !== stateOf(row)) row.stateSince = undefined;
    }
    this.value.sort(inOrder);
  }
}
