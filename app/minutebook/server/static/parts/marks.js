// Stretches of time, drawn along a line.

import { h } from "../core/dom.js";
import { minutesBetween } from "../core/format.js";

/** @import { Instant, Stretch } from "../core/types.js" */
/** @typedef {(time: Instant) => number} Scale From 0 at the line's start to 1 at its end. */

/** @param {number} part */
export const percent = (part) => `${(part * 100).toFixed(3)}%`;

/** @type {(whole: Stretch) => Scale} */
export const scaleOf =
  ([start, end]) =>
  (time) =>
    minutesBetween(start, time) / minutesBetween(start, end);

/** @type {(stretch: Stretch, scale: Scale) => Record<string, string>} */
export const position = ([start, end], scale) => ({
  left: percent(scale(start)),
  width: percent(scale(end) - scale(start)),
});

/**
 * @param {string} kind Their classes.
 * @param {Stretch[]} stretches
 * @param {Scale} scale
 */
export const marks = (kind, stretches, scale) =>
  stretches.map((each) => h(`i.${kind}`, { css: position(each, scale) }));

/**
 * @param {Stretch[]} stretches
 * @param {Stretch} whole
 */
export function minutesWithin(stretches, whole) {
  const [from, to] = whole.map(Date.parse);
  let minutes = 0;
  for (const [start, end] of stretches.map((stretch) => stretch.map(Date.parse))) {
    minutes += Math.max(0, minutesBetween(Math.max(start, from), Math.min(end, to)));
  }
  return minutes;
}
