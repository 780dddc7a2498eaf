// A view and its filters live in the address, so that it can be bookmarked and Back works.

import { queryOf } from "./api.js";
import { h, icon } from "./dom.js";
import { addDays, isDay, periodOf } from "./format.js";

export const params = () => Object.fromEntries(new URLSearchParams(location.search));
export const addressWith = (changes) => `?${queryOf({ ...params(), ...changes })}`;

export function go(address) {
  history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** `options` are pairs of a value and its label. */
export function select(label, name, options) {
  const chosen = params()[name] ?? "";
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  const onchange = (event) => go(addressWith({ [name]: event.target.value }));
  const items = all.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("label.field", {}, h("span", {}, label), h("select", { onchange, "data-key": name }, items));
}

export function checkbox(label, name) {
  const onchange = (event) => go(addressWith({ [name]: event.target.checked && "true" }));
  return h("label.check", {}, h("input", { type: "checkbox", checked: ["true", "1"].includes(params()[name]?.toLowerCase()), onchange, "data-key": name }), label);
}

export function tabs(name, chosen, options) {
  const link = ([value, text]) =>
    h("a", { href: addressWith({ [name]: value }), "aria-current": value === chosen && "true", "data-key": name + value }, text);
  return h("div.tabs", {}, options.map(link));
}

/** The period in the address, and a heading that moves through periods. The first span is the default. */
export function periodPicker(today, spans) {
  const span = spans.includes(params().span) ? params().span : spans[0];
  const period = { span, ...periodOf(isDay(params().date) ? params().date : today, span) };
  const step = (name, label, date) =>
    h("a.button", { href: addressWith({ date }), "aria-label": `${label} ${span}`, "data-key": name }, icon(name));
  const heading = h(
    "div.heading",
    {},
    h("h1", {}, period.name),
    h(
      "div.buttons",
      {},
      step("back", "Previous", addDays(period.from, -1)),
      h("a.button", { href: addressWith({ date: "" }), "data-key": "today" }, "Today"),
      step("next", "Next", addDays(period.to, 1)),
    ),
    tabs("span", span, spans.map((each) => [each, each[0].toUpperCase() + each.slice(1)])),
  );
  return [period, heading];
}
