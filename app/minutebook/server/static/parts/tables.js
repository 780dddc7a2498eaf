// Tables of figures, in which a row's first cell names it.

import { h } from "../core/dom.js";

/** @import { Content } from "../core/dom.js" */

/**
 * @param {string[]} columns
 * @param {Content} rows
 */
export function table(columns, rows) {
  const heads = columns.map((name) => h("th", { scope: "col" }, name));
  return h("table.effects", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, rows));
}

/**
 * @param {Content} name
 * @param {Content[]} figures
 */
export function tableRow(name, ...figures) {
  const cells = figures.map((figure) => h("td", {}, figure));
  return h("tr", {}, h("th", { scope: "row" }, name), cells);
}
