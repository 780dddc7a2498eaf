// Headings, buttons, and controls that keep their choice in the address.

import { addressWith, go, params } from "../core/address.js";
import { addDays, isDay, periodOf } from "../core/days.js";
import { h } from "../core/dom.js";
import { setup } from "../core/server.js";
import { buttonRow } from "./elements.js";
import { menuField, tickBox } from "./fields.js";
import { icon } from "./icons.js";
import { notice } from "./messages.js";
import { toast, toastFailure } from "./toast.js";

/** @import { Content, Props } from "../core/dom.js" */
/** @import { Query } from "../core/types.js" */
/** @typedef {[value: string, label: string]} Choice */

/**
 * The title takes the focus when what had it goes away.
 *
 * @param {Content} title
 * @param {Content[]} controls
 */
export function heading(title, ...controls) {
  return h("div.heading", {}, h("h1", { tabindex: -1 }, title), controls);
}

/**
 * A button that says so if its action fails. The second click of a double-click does nothing.
 *
 * @param {string} text
 * @param {(event: MouseEvent) => unknown} action
 * @param {Props} props
 */
export function actionButton(text, action, props = {}) {
  /** @param {MouseEvent} event */
  async function onclick(event) {
    if (event.detail > 1) return;
    try {
      await action(event);
    } catch (failure) {
      toastFailure(failure);
    }
  }
  return h("button", { type: "button", ...props, onclick }, text);
}

/** @type {(values: string[]) => Choice[]} */
export const choicesOf = (values) => values.map((value) => [value, value]);

/**
 * @param {string} label
 * @param {string} name
 * @param {Choice[]} choices
 * @param {{ unknown?: string, alsoChange?: Query }} options `unknown` labels a value that isn't offered.
 */
export function select(label, name, choices, { unknown, alsoChange } = {}) {
  const value = params()[name] ?? "";
  const isOffered = choices.some(([each]) => each === value);
  const all = isOffered ? choices : [...choices, [value, unknown ?? value]];
  /** @param {{ target: HTMLSelectElement }} event */
  const onchange = ({ target }) => go(addressWith({ ...alsoChange, [name]: target.value }));
  return menuField(label, all, { value, onchange, "data-key": name });
}

export function agentSelect() {
  /** @type {Choice[]} */
  const agents = setup.agents.map(({ name, label }) => [name, label]);
  return select("Agent", "agent", [["", "All"], ...agents]);
}

/**
 * The filters in the address that have no control of their own. A click removes one.
 *
 * @param {Record<string, string | undefined>} chosen
 */
export function chips(chosen) {
  return Object.entries(chosen).map(([name, value]) => {
    const props = { href: addressWith({ [name]: "" }), "aria-label": `Remove the filter ${value}` };
    return value && h("a.button.chip", props, h("bdi", {}, value), "×");
  });
}

/**
 * @param {string} label
 * @param {string} name
 */
export function checkbox(label, name) {
  const checked = ["true", "1"].includes(params()[name]?.toLowerCase() ?? "");
  const onchange = () => go(addressWith({ [name]: !checked }));
  return tickBox({ checked, onchange, "data-key": name }, label);
}

/**
 * @param {string} name
 * @param {string} chosen
 * @param {Choice[]} choices
 */
export function tabs(name, chosen, choices) {
  const links = choices.map(([value, text]) => {
    return h("a", { href: addressWith({ [name]: value }), "aria-current": value === chosen && "true" }, text);
  });
  return h("div.tabs", {}, links);
}

/**
 * The day in this parameter, and a notice if it has something else.
 *
 * @param {string} name
 * @param {string} instead What happens without it.
 */
export function dayParam(name, instead) {
  const text = params()[name] || undefined;
  if (isDay(text)) return { day: text, problem: null };
  const problem =
    text && notice(`The address has a \`${name}\` that isn't a day such as 2026-08-18. ${instead}`);
  return { day: undefined, problem };
}

/**
 * The period in the address, and a heading that moves through periods.
 *
 * @param {string} today
 * @param {string[]} spans The first is the default.
 */
export function periodPicker(today, spans) {
  const span = spans.find((each) => each === params().span) ?? spans[0];
  const { day = today, problem } = dayParam("date", `This shows the current ${span}.`);
  const period = periodOf(day, span);
  /** @type {(name: "back" | "next", label: string, date: string) => Content} */
  const step = (name, label, date) =>
    h("a.button", { href: addressWith({ date }), "aria-label": `${label} ${span}` }, icon(name));
  const steps = buttonRow(
    step("back", "Previous", addDays(period.from, -1)),
    h("a.button", { href: addressWith({ date: "" }) }, "Today"),
    step("next", "Next", addDays(period.to, 1)),
  );
  /** @type {Choice[]} */
  const choices = spans.map((each) => [each, each[0].toUpperCase() + each.slice(1)]);
  return {
    period,
    picker: [heading(period.name, span !== "all" && steps, tabs("span", span, choices)), problem],
  };
}

/**
 * Text in a field, with a button that copies it.
 *
 * @param {string} label
 * @param {string} value
 */
export function copyable(label, value) {
  /** @param {{ currentTarget: HTMLElement }} event */
  async function onclick({ currentTarget }) {
    const input = currentTarget.parentElement?.querySelector("input");
    try {
      await navigator.clipboard.writeText(value);
      toast("Copied.");
    } catch {
      // Browsers offer the clipboard only over HTTPS or on this machine.
      input?.focus();
      input?.select();
      toast("It is selected. Press Ctrl+C or ⌘C to copy it.");
    }
  }
  const input = h("input", { readonly: true, value, "aria-label": label });
  return h("div.buttons.copyable", {}, input, h("button", { onclick }, "Copy"));
}
