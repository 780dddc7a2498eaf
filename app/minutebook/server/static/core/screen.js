// The whole page is drawn anew after any change, and the user's place is kept through that.

import { render } from "./dom.js";
import { keepingPlace } from "./place.js";

/** @import { Content } from "./dom.js" */

/** @type {() => Content} */
let describePage = () => null;
let isQueued = false;

/** @param {() => Content} describe */
export function showOnScreen(describe) {
  describePage = describe;
  redraw();
}

/** Call this after changing anything that the page shows. Several calls in a row draw once. */
export function redraw() {
  if (isQueued) return;
  isQueued = true;
  // Not an animation frame: a hidden tab gets none, and its title must still change.
  queueMicrotask(() => {
    isQueued = false;
    keepingPlace(() => render(document.body, describePage()));
  });
}
