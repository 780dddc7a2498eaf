// Live state, which the tab's title and the views share.

import { asFailure, call } from "./api.js";
import { redraw } from "./screen.js";

/** @import { Failure } from "./api.js" */
/** @import { LiveRow, LiveState, Row, SessionState } from "./types.js" */

/** @param {Partial<LiveRow>} row */
export const isWaiting = (row) => Boolean(row.isWaitingForPermission || row.isWaitingForUserQuestion);

/**
 * The flags are the latest news. Only the catalog tells a finished session from an idle one.
 *
 * @param {Partial<Row>} row
 * @returns {SessionState}
 */
export function stateOf(row) {
  if (isWaiting(row)) return "waiting";
  if (row.hasActivePrompt) return "running";
  return !row.state || row.state === "idle" ? "idle" : "finished";
}

/** Sends `read` after each reading. Its `detail` has the ids of the sessions that have ended a turn. */
class Live extends EventTarget {
  /** @type {Map<string, LiveRow>} */
  rows = new Map();
  /** @type {string | null} */
  version = null;
  /** @type {Failure | null} */
  failure = null;
  #started = 0;
  #applied = 0;

  /** Read the state once, and return that reading's catalog version. */
  async read() {
    const reading = ++this.#started;
    /** @type {LiveState} */
    const state = await call("workspaces/-/sessions/live-state", { seconds: 8 }).catch((error) => {
      if (reading > this.#applied) this.failure = asFailure(error);
      redraw();
      throw error;
    });
    const version = `${state.catalogVersion.generation}/${state.catalogVersion.revision}`;
    // An answer that was overtaken on its way would undo what the later one told.
    if (reading > this.#applied) {
      this.#applied = reading;
      this.#apply(version, state.sessions);
    }
    return version;
  }

  forget() {
    this.#applied = this.#started;
    this.rows = new Map();
    this.version = null;
    this.failure = null;
  }

  /**
   * @param {string} version
   * @param {LiveRow[]} sessions
   */
  #apply(version, sessions) {
    const rows = new Map(sessions.map((row) => [row.sessionId, row]));
    const ids = this.version ? new Set([...this.rows.keys(), ...rows.keys()]) : [];
    const completed = [...ids].filter((id) => hasEndedATurn(this.rows.get(id), rows.get(id)));
    const isSame =
      version === this.version && JSON.stringify(sessions) === JSON.stringify([...this.rows.values()]);
    if (!isSame || this.failure) redraw();
    this.rows = rows;
    this.version = version;
    this.failure = null;
    this.dispatchEvent(new CustomEvent("read", { detail: completed }));
  }
}

/**
 * @param {LiveRow | undefined} before
 * @param {LiveRow | undefined} after
 */
function hasEndedATurn(before, after) {
  const hasNewWatermark = (after?.updatedAt ?? "") > (before?.updatedAt ?? "");
  return hasNewWatermark || (before?.hasActivePrompt && !after?.hasActivePrompt);
}

export const live = new Live();
