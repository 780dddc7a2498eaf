// Tables of figures, in which a row's first cell names it.

import { h } from "../core/dom.js";

/** @import { Content } from "../core/dom.js" */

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
 * @param {Content} name
 * @param {Content[]} figures
 */
export function tableRow(name, ...figures) {
  const cells = figures.map((figure) => h("td", {}, figure));
  return h("tr", {}, h("th", { scope: "row" }, name), cells);
}
