// An answer from the server that a view asks for while it draws.

import { asFailure, call } from "./api.js";
import { redraw } from "./screen.js";
import { server } from "./server.js";

/** @import { Failure } from "./api.js" */
/** @import { Query } from "./types.js" */

/** @template T */
export class Resource {
  /** @type {T | undefined} It stays while the next one loads. */
  value;
  /** @type {Failure | null} */
  failure = null;
  /** Whether `value` answers what was last asked. */
  isCurrent = false;
  #signal;
  #load;
  #asked = "";
  /** @type {unknown} */
  #version;
  #refreshes = 0;
  /** @type {AbortController | null} */
  #request = null;

  /**
   * @param {AbortSignal} signal The view's.
   * @param {string | ((query: Query, signal: AbortSignal) => Promise<T>)} source A route, or a function.
   */
  constructor(signal, source) {
    this.#signal = signal;
    /** @type {(query: Query, signal: AbortSignal) => Promise<T>} */
    const get = (query, own) => call(String(source), { query, signal: own });
    this.#load = typeof source === "string" ? get : source;
  }

  /**
   * Another query cancels the request under way. The same one is asked again when `version` changes.
   *
   * @param {Query} query
   * @param {unknown} version
   */
  for(query = {}, version = server.refreshes) {
    const asked = JSON.stringify(query);
    const isOutOfDate = version !== this.#version || (this.failure && this.#refreshes !== server.refreshes);
    if (asked !== this.#asked) {
      this.#request?.abort();
      this.isCurrent = false;
      this.failure = null;
    } else if (this.#request || !isOutOfDate) {
      return this;
    }
    this.#asked = asked;
    this.#version = version;
    this.#refreshes = server.refreshes;
    this.#fetch(query);
    return this;
  }

  /** @param {Query} query */
  async #fetch(query) {
    const request = new AbortController();
    const signal = AbortSignal.any([request.signal, this.#signal]);
    this.#request = request;
    try {
      const value = await this.#load(query, signal);
      if (signal.aborted) return;
      this.value = value;
      this.failure = null;
      this.isCurrent = true;
    } catch (error) {
      if (signal.aborted) return;
      this.failure = asFailure(error);
    }
    this.#request = null;
    redraw();
  }
}
