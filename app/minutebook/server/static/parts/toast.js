// A short message at the foot of the window, with a way to undo what it announces.

import { asFailure } from "../core/api.js";
import { h } from "../core/dom.js";
import { redraw } from "../core/screen.js";
import { prose } from "./messages.js";

const SHOWN_FOR = 10_000;

/** @type {{ text: string, undo?: () => Promise<unknown> } | null} */
let shown = null;
let timer = 0;

document.addEventListener("keydown", (event) => {
  const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey);
  if (!isUndo || !shown?.undo || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  undo();
});

/**
 * @param {string} text
 * @param {() => Promise<unknown>} [undo]
 */
export function toast(text, undo) {
  shown = { text, undo };
  clearTimeout(timer);
  timer = setTimeout(hide, SHOWN_FOR);
  redraw();
}

/** @param {unknown} error */
export const toastFailure = (error) => toast(asFailure(error).message);

export function shownToast() {
  const button = shown?.undo && h("button", { onclick: undo, title: "Or press Ctrl+Z" }, "Undo");
  // The region is always there, or a screen reader wouldn't notice the message.
  return h(
    "div.toast-region",
    { role: "alert" },
    shown && h("div.toast", {}, h("span", {}, prose(shown.text)), button),
  );
}

export function dismissToast() {
  shown = null;
  redraw();
}

function hide() {
  if (document.querySelector(".toast:is(:hover, :focus-within)")) {
    timer = setTimeout(hide, SHOWN_FOR);
    return;
  }
  dismissToast();
}

function undo() {
  const action = shown?.undo;
  dismissToast();
  action?.().then(() => toast("Undone."), toastFailure);
}
