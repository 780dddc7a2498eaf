// Requests to the server. Addresses are relative, so the dashboard also works under a proxy's path.

/** @import { Query } from "./types.js" */

/**
 * @typedef {object} Options
 * @property {Query} [query]
 * @property {string} [method]
 * @property {object} [body]
 * @property {AbortSignal} [signal]
 * @property {number} [seconds] How long to wait for an answer.
 * @property {string | null} [token] Instead of the one that this browser remembers.
 */

export class Failure extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if there was no answer.
   * @param {string} [code]
   */
  constructor(message, status, code) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** @param {unknown} error */
export const asFailure = (error) => (error instanceof Failure ? error : new Failure(String(error), 0));

/** @param {Query} values */
export const withoutEmpty = (values) =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value));

/** @param {Query} values The empty ones are left out. */
export const queryOf = (values) =>
  new URLSearchParams(/** @type {Record<string, string>} */ (withoutEmpty(values))).toString();

/**
 * @param {string | undefined} folder All workspaces, if there is none.
 * @param {string} rest
 */
export const workspacePath = (folder, rest) => `workspaces/${encodeURIComponent(folder || "-")}/${rest}`;

/**
 * @param {string} path
 * @param {Options} options
 */
async function request(path, options) {
  const { query = {}, method = "GET", body, signal, seconds = 30 } = options;
  const { token = localStorage.getItem("token") } = options;
  const headers = new Headers({ "Content-Type": "application/json" });
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const address = [path, queryOf(query)].filter(Boolean).join("?");
  const timeout = AbortSignal.timeout(seconds * 1000);
  const response = await fetch(address, {
    method,
    headers,
    body: body && JSON.stringify(body),
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  }).catch(() => {
    throw new Failure("The server doesn't answer.", 0);
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw new Failure(refusal.error, response.status, refusal.code);
}

/**
 * @param {string} path
 * @param {Options} options
 * @returns {Promise<any>} The caller knows its type.
 */
export async function call(path, options = {}) {
  const response = await request(path, options);
  return response.json();
}

/**
 * Save a file, and return the notices that came with it. A plain link couldn't carry the token.
 *
 * @param {string} path
 * @param {Query} query
 */
export async function download(path, query) {
  const response = await request(path, { query });
  const link = document.createElement("a");
  const disposition = response.headers.get("Content-Disposition") ?? "";
  const [, encodedName] = disposition.split("filename*=UTF-8''");
  link.download = encodedName ? decodeURIComponent(encodedName) : disposition.split('"')[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return decodeURIComponent(response.headers.get("Minutebook-Notice") ?? "").replaceAll("\n", " ");
}
