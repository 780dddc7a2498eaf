// What is known of the server, and staying in touch with it.

import { asFailure, call } from "./api.js";
import { configure } from "./format.js";
import { live } from "./live.js";
import { redraw } from "./screen.js";

/** @import { Failure } from "./api.js" */
/** @import { Health, Setup } from "./types.js" */

const POLL_EVERY = 2000;
const REFRESH_EVERY = 30_000;

/** The setup until a server has let this browser in. It has only what the frame around the views reads. */
const NO_SETUP = /** @type {Setup} */ ({ command: "minutebook", people: /** @type {string[]} */ ([]) });

/** What the server says of itself and of this user. It is replaced after each refresh. */
export let setup = NO_SETUP;

/** Whether the views can be drawn. */
export const isOpen = () => setup !== NO_SETUP;

export const server = {
  /** @type {Health | null} */
  health: null,
  /** @type {string | null} The one that `setup` was given for. */
  token: null,
  /** @type {Failure | null} */
  failure: null,
  asksForToken: false,
  /** Why the server refused the token that this browser has. */
  refusal: "",
  /** It rises whenever the reports may be out of date. */
  refreshes: 0,
  /** It rises only when this page has changed them. */
  changes: 0,
};

let latestAttempt = 0;
let isConnecting = false;
/** @type {string | undefined} The generation of the server that answered the last poll. Empty if none did. */
let lastContact;

/** @param {string | null} token Null forgets it. */
export async function useToken(token) {
  if (token) localStorage.setItem("token", token);
  else localStorage.removeItem("token");
  await connect();
}

export const isMember = () => setup.role === "member";

/**
 * Only to spare the user a refusal. The server decides.
 *
 * @param {string} view
 */
export function mayOpen(view) {
  if (view === "people") return setup.role === "admin";
  return !(isMember() && ["clients", "statements", "statement"].includes(view));
}

/** Call this after a change that alters the reports. */
export function refreshReports() {
  server.refreshes += 1;
  server.changes += 1;
  redraw();
  // It may have brought the first client, person or time.
  connect({ refreshesReports: false });
}

export const hasClients = () => setup.has_clients;

export async function stayConnected() {
  document.addEventListener("visibilitychange", refreshIfInSight);
  // Another tab has entered a token, or forgotten it.
  addEventListener("storage", ({ key }) => key === "token" && connect());
  setInterval(refreshIfInSight, REFRESH_EVERY);
  await connect();
  for (;;) {
    if (isOpen()) await poll();
    await new Promise((wake) => setTimeout(wake, POLL_EVERY));
    if (server.failure || server.health?.syncing || server.health?.sync_error) refresh();
  }
}

async function poll() {
  await live.read().catch(() => {});
  // A server that was restarted may have other settings, and one that was away has missed refreshes.
  const contact = live.failure ? "" : live.version?.split("/")[0];
  const isNewContact = contact && lastContact !== undefined && contact !== lastContact;
  lastContact = contact;
  if (isNewContact || live.failure?.status === 401) refresh();
}

function refreshIfInSight() {
  if (!document.hidden) refresh();
}

function refresh() {
  if (!isConnecting && (!server.asksForToken || server.failure)) connect();
}

async function connect({ refreshesReports = true } = {}) {
  const attempt = ++latestAttempt;
  isConnecting = true;
  const { setup: given, ...found } = await lookAtServer();
  if (attempt !== latestAttempt) return;
  isConnecting = false;
  if (given && isOpen() && found.token !== server.token) live.forget();
  Object.assign(server, found);
  setup = server.asksForToken ? NO_SETUP : (given ?? setup);
  if (given && refreshesReports) server.refreshes += 1;
  if (server.asksForToken) live.forget();
  redraw();
}

/** @returns {Promise<Partial<typeof server> & { setup?: Setup }>} */
async function lookAtServer() {
  const lockedOut = { failure: null, asksForToken: true, refusal: "" };
  try {
    /** @type {Health} */
    const health = await call("health");
    const token = localStorage.getItem("token");
    if (health.needs_token && !token) return { ...lockedOut, health };
    /** @type {Setup} */
    const given = await call("dashboard/setup");
    configure(given);
    return { health, setup: given, token, failure: null, asksForToken: false };
  } catch (error) {
    const failure = asFailure(error);
    return failure.status === 401 || ["calendar_token", "editor_key"].includes(failure.code ?? "")
      ? { ...lockedOut, refusal: failure.message }
      : { failure };
  }
}
