// A statement's copy for the client, in a window of its own, to read or to print.

import { Failure, textOf } from "../core/api.js";

const STYLE = /<style>(.*?)<\/style>/s;
const POLICY = /<meta http-equiv[^>]*>/;

const policies = /** @type {any} */ (window).trustedTypes;
// The server has escaped all text in a copy, and a parsed document runs no script.
const asMarkup = policies?.createPolicy("copy", { createHTML: (/** @type {string} */ text) => text });

/**
 * A plain link couldn't carry the token. The new window has this page's policy, which allows no `<style>`.
 *
 * @param {number} id
 * @param {boolean} prints
 */
export async function openCopy(id, prints) {
  // At once, or the browser takes it for a pop-up.
  const opened = /** @type {(Window & typeof globalThis) | null} */ (window.open());
  if (!opened) throw new Failure("The browser opened no window. Download the copy instead.", 0);
  const text = await textOf(`statements/${id}`, { format: "html" }).catch((failure) => {
    opened.close();
    throw failure;
  });
  const bare = text.replace(STYLE, "").replace(POLICY, "");
  const copy = new DOMParser().parseFromString(asMarkup?.createHTML(bare) ?? bare, "text/html");
  const sheet = new opened.CSSStyleSheet();
  sheet.replaceSync(STYLE.exec(text)?.[1] ?? "");
  opened.document.documentElement.replaceWith(copy.documentElement);
  opened.document.adoptedStyleSheets = [sheet];
  if (prints) opened.print();
}
