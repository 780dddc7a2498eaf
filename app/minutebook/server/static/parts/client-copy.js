// A statement's copy for the client, to read or to print.

import { Failure } from "../core/api.js";
import { h } from "../core/dom.js";

const STYLE = /<style>(.*?)<\/style>/s;
const POLICY = /<meta http-equiv[^>]*>/;

let toPrint = "";

const policies = /** @type {any} */ (window).trustedTypes;
// The server has escaped all text in a copy, and a parsed document runs no script.
const asMarkup = policies?.createPolicy("copy", { createHTML: (/** @type {string} */ text) => text });

/**
 * A plain link couldn't carry the token. The new window has this page's policy, which allows no `<style>`.
 *
 * @param {string} copy
 * @param {boolean} prints
 */
export function openCopy(copy, prints) {
  const opened = /** @type {(Window & typeof globalThis) | null} */ (window.open());
  if (!opened) throw new Failure("The browser opened no window. Download the copy instead.", 0);
  const { page, style } = parsed(copy);
  const sheet = new opened.CSSStyleSheet();
  sheet.replaceSync(style);
  opened.document.documentElement.replaceWith(page);
  opened.document.adoptedStyleSheets = [sheet];
  if (prints) opened.print();
}

/**
 * What the browser's own Print shows of a statement's page. The rest of that page isn't for the client.
 *
 * @param {string} copy
 */
export function copyToPrint(copy) {
  toPrint = copy;
  return h("div.copy-to-print");
}

/** The page has the copy only while it is printed. */
function showWhilePrinting(/** @type {boolean} */ isPrinting) {
  const node = document.querySelector(".copy-to-print");
  const root = node?.shadowRoot ?? node?.attachShadow({ mode: "open" });
  if (!root) return;
  const { page, style } = parsed(toPrint);
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(style);
  root.adoptedStyleSheets = [sheet];
  root.replaceChildren(...(isPrinting ? [page] : []));
}

addEventListener("beforeprint", () => showWhilePrinting(true));
addEventListener("afterprint", () => showWhilePrinting(false));
matchMedia("print").addEventListener("change", ({ matches }) => showWhilePrinting(matches));

/** @param {string} copy */
function parsed(copy) {
  const bare = copy.replace(STYLE, "").replace(POLICY, "");
  const page = new DOMParser().parseFromString(asMarkup?.createHTML(bare) ?? bare, "text/html");
  return { page: page.documentElement, style: STYLE.exec(copy)?.[1] ?? "" };
}
