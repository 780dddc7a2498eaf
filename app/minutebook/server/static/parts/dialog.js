// Modal dialogs. One is open for as long as it is drawn.

import { routing } from "../core/address.js";
import { asFailure } from "../core/api.js";
import { h } from "../core/dom.js";
import { redraw } from "../core/screen.js";
import { prose } from "./messages.js";

/** @import { Content, Props } from "../core/dom.js" */

/**
 * @typedef {object} Form
 * @property {string} title
 * @property {Content} content
 * @property {string} [action] What its main button says.
 * @property {(fields: Record<string, string>) => Promise<unknown>} submit
 */

/** @type {(Form & { problem: string, isBusy: boolean }) | null} */
let shown = null;

routing.addEventListener("move", closeForm);

/**
 * @param {Content} title
 * @param {Content} body
 * @param {Props} props They must have an `onclose` that stops it being drawn.
 */
export function dialog(title, body, props) {
  /** @type {(node: HTMLDialogElement, isNew: boolean) => void} */
  const afterRender = (node, isNew) => isNew && node.showModal();
  return h("dialog", { ...props, "aria-labelledby": "dialog-title", afterRender }, title, body);
}

/**
 * It stays open, and says why, if `submit` fails.
 *
 * @param {Form} form
 */
export function openForm(form) {
  shown = { ...form, problem: "", isBusy: false };
  redraw();
}

export function closeForm() {
  shown = null;
  redraw();
}

export function shownForm() {
  if (!shown) return null;
  const buttons = h(
    "footer",
    {},
    h("button", { type: "button", onclick: closeForm }, "Cancel"),
    h("button.primary", { "aria-disabled": shown.isBusy && "true" }, shown.action ?? "Save"),
  );
  const problem = h("p.problem", { role: "alert" }, shown.problem && prose(shown.problem));
  const body = h("form", { onsubmit: submit }, shown.content, problem, buttons);
  return dialog(h("h2", { id: "dialog-title" }, shown.title), body, { onclose: closeForm });
}

/** @param {SubmitEvent & { target: HTMLFormElement }} event */
async function submit(event) {
  event.preventDefault();
  const form = shown;
  if (!form || form.isBusy) return;
  const entries = [...new FormData(event.target)].map(([name, value]) => [name, String(value)]);
  form.isBusy = true;
  redraw();
  try {
    await form.submit(Object.fromEntries(entries));
    if (shown === form) shown = null;
  } catch (error) {
    form.problem = asFailure(error).message;
  }
  form.isBusy = false;
  redraw();
}
