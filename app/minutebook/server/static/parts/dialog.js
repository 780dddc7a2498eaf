// Modal dialogs. One is open for as long as it is drawn.

import { routing } from "../core/address.js";
import { asFailure } from "../core/api.js";
import { h } from "../core/dom.js";
import { redraw } from "../core/screen.js";
import { prose } from "./messages.js";
import { shownToast } from "./toast.js";

/** @import { Failure } from "../core/api.js" */
/** @import { Content, Props } from "../core/dom.js" */
/** @typedef {Record<string, string>} Fields */

/**
 * @typedef {object} Form
 * @property {string} title
 * @property {Content | ((fields: Fields) => Content)} content A function is given what has been entered.
 * @property {string | (() => string)} [action] What its main button says.
 * @property {(fields: Fields) => Promise<Content>} [preview] What submitting it would do.
 * @property {(failure: Failure) => boolean} [isStale] Whether a refusal calls for a new preview.
 * @property {(fields: Fields) => Promise<unknown>} submit
 */

/** @typedef {Form & { fields: Fields, previewed: Content, problem: string, isBusy: boolean }} OpenForm */

const TYPING_PAUSE = 250;

/** @type {OpenForm | null} */
let shown = null;
let previewTimer = 0;
let hasTakenToast = false;
let lastShownProblem = "";

routing.addEventListener("move", closeForm);

/**
 * @param {Content} title Its id is the dialog's, and then `-title`.
 * @param {Content} body
 * @param {Props & { id: string }} props They must have an `onclose` that stops it being drawn.
 */
export function dialog(title, body, props) {
  /** @param {HTMLDialogElement} node */
  function afterCreate(node) {
    node.showModal();
    if (document.activeElement instanceof HTMLInputElement) document.activeElement.select();
  }
  // All that is outside the topmost dialog is out of reach, so that one has the message.
  const message = (props.id === "form" || !shown) && shownToast();
  hasTakenToast = true;
  return h(
    "dialog.card",
    { ...props, "aria-labelledby": `${props.id}-title`, afterCreate },
    title,
    body,
    message,
  );
}

/** The message, unless a dialog has it. It comes last in each drawing of the page. */
export function toastOutsideDialogs() {
  const isTaken = hasTakenToast;
  hasTakenToast = false;
  return !isTaken && shownToast();
}

/**
 * It stays open, and says why, if `submit` fails.
 *
 * @param {Form} form
 */
export function openForm(form) {
  shown = { ...form, fields: {}, previewed: null, problem: "", isBusy: false };
  redraw();
}

export function closeForm() {
  shown = null;
  redraw();
}

export function shownForm() {
  if (!shown) return null;
  const { content, fields, problem, action = "Save" } = shown;
  const buttons = h(
    "footer",
    {},
    h("button", { type: "button", onclick: closeForm }, "Cancel"),
    h(
      "button.primary",
      { "aria-disabled": shown.isBusy && "true" },
      typeof action === "function" ? action() : action,
    ),
  );
  const body = h(
    "form",
    { onsubmit: submit, oninput: (event) => noteInput(event.currentTarget), afterCreate: noteInput },
    h("div.fields", {}, typeof content === "function" ? content(fields) : content),
    shown.preview && h("div.preview", { "aria-live": "polite" }, shown.previewed),
    h("p.problem", { role: "alert", afterRender: showIfNew }, problem && prose(problem)),
    buttons,
  );
  return dialog(h("h2", { id: "form-title" }, shown.title), body, { id: "form", onclose: closeForm });
}

/**
 * In a long form, a refusal would be out of sight.
 *
 * @param {HTMLElement} node
 */
function showIfNew(node) {
  const state = shown?.problem ? `${shown.problem} ${Boolean(shown.previewed)}` : "";
  if (state && state !== lastShownProblem) node.scrollIntoView({ block: "center" });
  lastShownProblem = state;
}

/** @type {(node: HTMLFormElement) => Fields} */
const fieldsOf = (node) =>
  Object.fromEntries([...new FormData(node)].map(([name, value]) => [name, String(value)]));

/**
 * A refusal names a field as the API does. This calls it by its label.
 *
 * @param {unknown} error
 * @param {HTMLFormElement} node
 */
function inFormsWords(error, node) {
  return asFailure(error).message.replace(/`(\w+)`/g, (asWritten, name) => {
    const label = node.querySelector(`.field:has([name="${name}"]) > span`)?.textContent;
    return label ? `“${label}”` : asWritten;
  });
}

/** @param {HTMLFormElement} node */
function noteInput(node) {
  const form = shown;
  if (!form) return;
  form.fields = fieldsOf(node);
  form.problem = "";
  clearTimeout(previewTimer);
  previewTimer = setTimeout(() => preview(form, node), TYPING_PAUSE);
  redraw();
}

/**
 * @param {OpenForm} form
 * @param {HTMLFormElement} node
 */
async function preview(form, node) {
  if (form !== shown || !form.preview) return;
  const { fields } = form;
  /** @param {unknown} error */
  const explain = (error) => h("p.dim", {}, prose(inFormsWords(error, node)));
  const previewed = node.matches(":valid") ? await form.preview(fields).catch(explain) : null;
  if (form.fields === fields && !form.isBusy) form.previewed = previewed;
  redraw();
}

/** @param {SubmitEvent & { target: HTMLFormElement }} event */
async function submit(event) {
  event.preventDefault();
  const form = shown;
  if (!form || form.isBusy) return;
  clearTimeout(previewTimer);
  form.isBusy = true;
  redraw();
  try {
    await form.submit(fieldsOf(event.target));
    if (shown === form) shown = null;
  } catch (error) {
    form.problem = inFormsWords(error, event.target);
    form.previewed = null;
    if (form.isStale?.(asFailure(error))) previewTimer = setTimeout(() => preview(form, event.target));
  }
  form.isBusy = false;
  redraw();
}
