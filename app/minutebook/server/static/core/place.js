// The user's place: the rows in sight, and what has the focus. It outlasts redraws, and Back returns to it.
//
// A list's items have `data-row`. Controls have `data-key`, by which one is found again in a new node, and
// `data-action` if other rows have the same control.

/** @typedef {{ y: number, rows: number, row?: string, top: number, focus?: string }} Place */

/** @type {Place | null} */
let returningTo = null;

/** How many rows a list must load to get back to where the user was. */
export const rowsToReturnTo = () => returningTo?.rows ?? 0;

/** @param {string} entry An entry in the browser's history. */
export function rememberPlace(entry) {
  const [[row, top] = [undefined, 0]] = anchorsInSight();
  const place = returningTo ?? {
    y: scrollY,
    rows: document.querySelectorAll("[data-row]").length,
    row: row?.dataset.row,
    top,
    focus: focused()?.dataset.key,
  };
  sessionStorage.setItem(`place ${entry}`, JSON.stringify(place));
}

/**
 * That happens once the view has loaded.
 *
 * @param {string} entry
 */
export function returnToPlace(entry) {
  returningTo = JSON.parse(sessionStorage.getItem(`place ${entry}`) ?? "null");
}

/** @param {() => void} change */
export function keepingPlace(change) {
  const anchors = scrollY > 0 ? anchorsInSight() : [];
  const restoreFocus = noteFocus();
  change();
  keepInSight(anchors);
  restoreFocus();
  if (returningTo && !document.querySelector("[aria-busy]")) {
    goBackTo(returningTo);
    returningTo = null;
  }
}

/** @param {Place} place */
function goBackTo({ y, row, top, focus }) {
  const node = find("data-row", row);
  scrollTo(0, y);
  if (node && y > 0) scrollBy(0, node.getBoundingClientRect().top - top);
  const dialog = document.querySelector("dialog[open]");
  if (dialog) {
    find("data-key", focus, dialog)?.focus();
    return;
  }
  // If what had the focus has gone meanwhile, the first row in sight takes it.
  const [[firstInSight] = []] = focus ? anchorsInSight() : [];
  (find("data-key", focus) ?? firstInSight?.querySelector("a"))?.focus({ preventScroll: true });
}

/** @returns {[HTMLElement, number][]} Each with its distance from the top of the window. */
function anchorsInSight() {
  /** @type {[HTMLElement, number][]} */
  const found = [];
  for (const node of document.querySelectorAll("[data-row], .heatmap:focus-within")) {
    const { top, bottom } = node.getBoundingClientRect();
    if (top >= innerHeight) break;
    if (bottom > 0) found.push([/** @type {HTMLElement} */ (node), top]);
  }
  return found;
}

/**
 * The median shift is the list's own, and not that of a row which has jumped to its top.
 *
 * @param {[HTMLElement, number][]} anchors
 */
function keepInSight(anchors) {
  const shifts = anchors
    .filter(([node]) => node.isConnected)
    .map(([node, top]) => node.getBoundingClientRect().top - top)
    .sort((a, b) => a - b);
  const shift = shifts[Math.floor(shifts.length / 2)];
  if (shift) scrollBy(0, shift);
}

/** Returns a function that, if the focused node has gone since, focuses the nearest thing to it. */
function noteFocus() {
  const node = focused();
  const row = node?.closest("[data-row]");
  const neighbours = [row?.nextElementSibling, row?.previousElementSibling];
  return () => {
    if (!node || node.isConnected || focused()) return;
    const candidates = [
      find("data-key", node.dataset.key),
      ...neighbours.map((each) =>
        each?.isConnected ? find("data-action", node.dataset.action, each) : null,
      ),
      document.querySelector("h1"),
      document.querySelector("main"),
    ];
    candidates.find(Boolean)?.focus({ preventScroll: true });
  };
}

function focused() {
  const node = document.activeElement;
  return node instanceof HTMLElement && node !== document.body ? node : null;
}

/**
 * @param {string} attribute
 * @param {string | undefined} value
 * @param {ParentNode} within
 * @returns {HTMLElement | null}
 */
function find(attribute, value, within = document) {
  return value ? within.querySelector(`[${attribute}="${CSS.escape(value)}"]`) : null;
}
