// The one poll of live state, which the title and the views share.

import { call } from "./api.js";

const EVERY = 2000;

export const isWaiting = (row) => row.isWaitingForPermission || row.isWaitingForUserQuestion;

export class Live extends EventTarget {
  rows = new Map();
  version = null;
  failure = null;
  /** Completions heard of so far. Each has its number. */
  heard = 0;
  #started = 0;
  #applied = 0;

  /** Read the state once, and return that reading's catalog version. */
  async read() {
    const poll = ++this.#started;
    const state = await call("workspaces/-/sessions/live-state", { seconds: 8 });
    const version = `${state.catalogVersion.generation}/${state.catalogVersion.revision}`;
    // An answer that was overtaken on its way would undo what the later one told.
    if (poll > this.#applied) {
      this.#applied = poll;
      const rows = new Map(state.sessions.map((row) => [row.sessionId, row]));
      const completions = this.version ? this.#completions(rows) : [];
      Object.assign(this, { rows, version, failure: null });
      this.dispatchEvent(new CustomEvent("change", { detail: completions }));
    }
    return version;
  }

  #completions(rows) {
    const ended = (before, after) =>
      (after?.updatedAt ?? "") > (before?.updatedAt ?? "") || (before?.hasActivePrompt && !after?.hasActivePrompt);
    return [...new Set([...this.rows.keys(), ...rows.keys()])]
      .filter((id) => ended(this.rows.get(id), rows.get(id)))
      .map((id) => ({ id, number: ++this.heard }));
  }

  async run() {
    for (;;) {
      await this.read().catch((failure) => {
        this.failure = failure;
        this.dispatchEvent(new Event("failure"));
      });
      await new Promise((wake) => setTimeout(wake, EVERY));
    }
  }
}
