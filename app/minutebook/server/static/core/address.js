// A view and its filters live in the address, so that it can be bookmarked and Back works.

import { queryOf } from "./api.js";
import { rememberPlace, returnToPlace } from "./place.js";
import { redraw } from "./screen.js";

/** @import { Query } from "./types.js" */

/** Tells of each move to another entry in the browser's history, with a `move` event. */
export const routing = new EventTarget();

// The entry whose view is on the screen.
let entry = "";

/** @returns {Record<string, string | undefined>} */
export const params = () => Object.fromEntries(new URLSearchParams(location.search));

/** @param {Query} changes An empty value removes its parameter. */
export const addressWith = (changes) => `?${queryOf({ ...params(), ...changes })}`;

/** @param {Query} query Of another view. The chosen person goes along, and no other filter does. */
export const viewAddress = (query) => `?${queryOf({ ...query, person: query.person ?? params().person })}`;

/** @param {string} id */
export const sessionAddress = (id) => viewAddress({ view: "session", id });

/** @param {number} id */
export const statementAddress = (id) => viewAddress({ view: "statement", id });

/** @param {string} date */
export const dayAddress = (date) => viewAddress({ view: "timeline", date });

/** @param {string} address */
export function go(address) {
  const { view } = params();
  const from = location.search;
  rememberPlace(entry);
  history.pushState({ from }, "", address);
  if (params().view !== view) scrollTo(0, 0);
  arrive();
}

/**
 * Change the address without a step for Back.
 *
 * @param {string} address
 */
export function replace(address) {
  history.replaceState(history.state, "", address);
  redraw();
}

/**
 * Go there by undoing the last step, if that is where it came from.
 *
 * @param {string} address
 */
export function goBack(address) {
  if (history.state?.from === address) history.back();
  else replace(address);
}

export function startRouting() {
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => {
    rememberPlace(entry);
    arrive();
  });
  addEventListener("pagehide", () => rememberPlace(entry));
  document.addEventListener("click", followLink);
  arrive();
}

function arrive() {
  entry = history.state?.entry ?? String(Math.random());
  history.replaceState({ ...history.state, entry }, "");
  returnToPlace(entry);
  routing.dispatchEvent(new Event("move"));
  redraw();
}

/** @param {MouseEvent} event */
function followLink(event) {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const address = link?.getAttribute("href");
  if (!address?.startsWith("?") || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (address !== location.search) go(address);
}
