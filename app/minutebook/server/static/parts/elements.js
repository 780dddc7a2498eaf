// The plain pieces that the views share: links, sections, lists and tables.

import { h } from "../core/dom.js";

/** @import { Content } from "../core/dom.js" */

/** @type {(href: string, text: Content) => Content} An underlined link, for use within a sentence. */
export const link = (href, text) => h("a.link", { href }, text);

/** @type {(title: Content, ...content: Content[]) => Content} */
export const section = (title, ...content) => h("section", {}, h("h2", {}, title), content);

/** @type {(kind: string, title: string, ...content: Content[]) => Content} Closed until its title is clicked. */
export const folded = (kind, title, ...content) => h(`details.${kind}`, {}, h("summary", {}, title), content);

/** @type {(...buttons: Content[]) => Content} */
export const buttonRow = (...buttons) => h("div.buttons", {}, buttons);

/** @type {(key: string | number, ...content: Content[]) => Content} `core/place.js` finds an item by its key. */
export const listItem = (key, ...content) => h("li.item", { key: String(key), "data-row": key }, content);

/** @type {(name: Content, ...below: Content[]) => Content} The text of a list's item. */
export const itemText = (name, ...below) => h("div.what", {}, h("div.name", {}, name), below);

/** @param {(string | false | null | undefined)[]} texts Shown in one dim line, without the empty ones. */
export function facts(texts) {
  const shown = texts.map((text) => text && h("bdi", {}, text));
  return h("div.facts", {}, shown);
}

/**
 * @param {string} kind Its class.
 * @param {(string | [label: string, classes: string] | false)[]} columns
 * @param {Content} rows
 * @param {Content} [total] Its last row, set apart.
 */
export function table(kind, columns, rows, total) {
  const heads = columns.map((column) => {
    const [label, classes] = Array.isArray(column) ? column : [column, ""];
    return label && h(`th${classes}`, { scope: "col" }, label);
  });
  const head = heads.length > 0 && h("thead", {}, h("tr", {}, heads));
  return h(`table.${kind}`, {}, head, h("tbody", {}, rows), total && h("tfoot", {}, total));
}

/**
 * @param {Content} name What the row is about.
 * @param {Content[]} figures
 */
export function tableRow(name, ...figures) {
  const cells = figures.map((figure) => h("td", {}, figure));
  return h("tr", {}, h("th", { scope: "row" }, name), cells);
}
