// What forms are made of.

import { h } from "../core/dom.js";

/** @import { Content, Props } from "../core/dom.js" */

/** @type {(label: string, control: Content) => Content} */
const field = (label, control) => h("label.field", {}, h("span", {}, label), control);

/** @type {(label: string, props: Props) => Content} */
export const inputField = (label, props) => field(label, h("input", props));

/**
 * A line of text, such as a name. The browser suggests the values in `offered`, and none of its own.
 *
 * @param {string} label
 * @param {string} name
 * @param {string | null} [value]
 * @param {Props & { offered?: string[] }} props
 */
export function textField(label, name, value, { offered, ...props } = {}) {
  const list = offered && `offered-${name}`;
  const input = inputField(label, { name, value, list, maxlength: 256, autocomplete: "off", ...props });
  return [input, list && suggestions(list, offered)];
}

/** @type {(label: string, name: string, value?: string | null, props?: Props) => Content} */
export const dayField = (label, name, value, props) =>
  inputField(label, { type: "date", name, value, ...props });

/** @type {(label: string, name: string, value?: string | null, props?: Props) => Content} */
export const linesField = (label, name, value, props) =>
  field(label, h("textarea", { name, value, rows: 2, ...props }));

/** @type {(label: string, choices: string[][], props: Props) => Content} A choice is a value and its text. */
export function menuField(label, choices, props) {
  const options = choices.map(([value, text]) => h("option", { key: value, value }, text));
  return field(label, h("select", props, options));
}

/** @type {(id: string, values: string[]) => Content} */
export function suggestions(id, values) {
  const options = values.map((value) => h("option", { value }));
  return h("datalist", { id }, options);
}

/** @type {(legend: string, fields: Content) => Content} */
export const fieldset = (legend, fields) => h("fieldset", {}, h("legend", {}, legend), fields);

/** @type {(props: Props, ...label: Content[]) => Content} A checkbox, unless `type` says radio. */
export const tickBox = (props, ...label) =>
  h("label.choice", {}, h("input", { type: "checkbox", ...props }), h("span", {}, label));

/** @param {Content} text */
export const hint = (text) => h("p.hint", {}, text);

/** @param {Content[]} fields */
export const sideBySide = (...fields) => h("div.side-by-side", {}, fields);

/**
 * @param {string} name
 * @param {string} chosen
 * @param {[value: string, label: string, explanation?: string][]} choices
 */
export function radios(name, chosen, choices) {
  return choices.map(([value, label, explanation]) => {
    const props = { type: "radio", name, value, checked: value === chosen };
    return tickBox(props, label, explanation && h("span.hint", {}, explanation));
  });
}
