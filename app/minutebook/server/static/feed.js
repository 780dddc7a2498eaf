// Pages of the catalog, kept fresh from live state. Turns on loaded rows cost no catalog request.

import { call } from "./api.js";

const COOL_DOWN = 3000;
// Some agents report no turns, so only a reload shows their work.
const RELOAD_EVERY = 60_000;
const NOT_LIVE = { hasActivePrompt: false, isWaitingForPermission: false, isWaitingForUserQuestion: false };

const activity = (row) => row.updatedAt ?? row.createdAt;
const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
const inOrder = (a, b) => !!b.isPinned - !!a.isPinned || compare(activity(b), activity(a)) || compare(a.sessionId, b.sessionId);

export class Feed {
  rows = null;
  hasMore = false;
  failure = null;
  #version = null;
  #loadedAt = -Infinity;
  #loading = null;
  // The latest completion that needs a reload, and the latest that a reload was started after.
  #needed = 0;
  #settled = 0;

  constructor({ live, signal, path, query, pages = 1, onChange }) {
    Object.assign(this, { live, signal, path, query, pages, onChange });
    live.addEventListener("change", (event) => this.#polled(event.detail), { signal });
    this.reload();
  }

  /** One at a time. A reload that is asked for during another one runs after it. */
  reload() {
    const loading = Promise.resolve(this.#loading).then(() => this.#load());
    this.#loading = loading;
    return loading.finally(() => this.#loading === loading && (this.#loading = null));
  }

  more() {
    this.pages += 1;
    return this.reload();
  }

  async #load() {
    try {
      const before = await this.live.read();
      const heard = this.live.heard;
      const rows = new Map();
      let cursor;
      for (let page = 0; page < this.pages && (cursor || !page); page++) {
        const answer = await call(this.path, { ...this.query, cursor });
        answer.sessions.forEach((row) => rows.has(row.sessionId) || rows.set(row.sessionId, row));
        cursor = answer.nextCursor;
      }
      const after = await this.live.read();
      Object.assign(this, { rows: [...rows.values()], hasMore: !!cursor, failure: null });
      [this.#version, this.#settled] = [before === after ? after : null, heard];
      this.#patch();
    } catch (failure) {
      [this.failure, this.#version] = [failure, null];
    }
    this.#loadedAt = performance.now();
    if (!this.signal.aborted) this.onChange();
  }

  #polled(completions) {
    const loaded = new Set(this.rows?.map((row) => row.sessionId));
    for (const { id, number } of this.query.archiveState ? [] : completions) {
      if (!loaded.has(id) || !this.live.rows.get(id)?.updatedAt) this.#needed = number;
    }
    this.#patch();
    this.onChange();
    const age = performance.now() - this.#loadedAt;
    const isStale = this.#version !== this.live.version || this.#needed > this.#settled;
    if (!this.#loading && age >= (isStale ? COOL_DOWN : RELOAD_EVERY)) this.reload();
  }

  #patch() {
    if (!this.rows || this.query.archiveState) return;
    let moved = false;
    for (const row of this.rows) {
      const { updatedAt, ...flags } = this.live.rows.get(row.sessionId) ?? NOT_LIVE;
      Object.assign(row, flags);
      if (updatedAt > activity(row)) [row.updatedAt, moved] = [updatedAt, true];
    }
    if (moved) this.rows.sort(inOrder);
  }
}
