// Each day as a cell, stronger with more work.

import { addressWith, params } from "../core/address.js";
import { addDays, longDate, mondayOf, shortDay, shortMonth, weekday } from "../core/days.js";
import { h } from "../core/dom.js";
import { counted, duration } from "../core/format.js";
import { whoseTime } from "../core/people.js";
import { redraw } from "../core/screen.js";
import { setup } from "../core/server.js";
import { tabs } from "./controls.js";
import { dayInWords } from "./stats.js";

/** @import { Period } from "../core/days.js" */
/** @import { Day } from "../core/types.js" */

const STEPS = new Map(Object.entries({ ArrowUp: -1, ArrowDown: 1, ArrowLeft: -7, ArrowRight: 7 }));
const LEVELS = 4;
const MOST_DAYS = 3660;
const USUAL_DAYS = 180;
const WEEKDAYS = [0, 1, 2, 3, 4, 5, 6];

/** @type {string | undefined} The day that has the focus. The map is one stop for Tab, and arrows move in it. */
let focusedDay;

/** The retained days, and a year of totals before them. */
export const heatmapDays = () => Math.min((setup.retention_days || MOST_DAYS) + 365, MOST_DAYS);

/**
 * @param {Day[]} days Newest first.
 * @param {Period} period
 */
export function heatmap(days, period) {
  const { today } = setup;
  const first = firstDay(days);
  const isShown = (/** @type {string} */ date) => first <= date && date <= today;
  const chosen = isShown(period.from) ? period.from : today;
  const tabStop = focusedDay && document.activeElement?.closest(".heatmap") ? focusedDay : chosen;
  const byDate = new Map(days.map((day) => [day.work_date, day]));
  const map = params().map === "agents" ? "agents" : "";
  const whose = map ? "Agents" : whoseTime();
  const minutesOf = (/** @type {Day} */ day) => (map ? day.agent_minutes : day.focus_minutes);
  const most = Math.max(1, ...days.map(minutesOf));

  /** @param {string} date */
  function cell(date) {
    if (!isShown(date)) return h("span");
    const day = byDate.get(date);
    const about = `${shortDay(date)}: ${day ? dayInWords(day) : "no work"}`;
    const level = day ? Math.ceil((LEVELS * minutesOf(day)) / most) : 0;
    return h("a.shade", {
      href: addressWith({ date, block: "" }),
      title: about,
      "aria-label": about,
      "aria-current": period.from <= date && date <= period.to && "date",
      css: shade(level),
      "data-key": date,
      tabindex: date === tabStop ? 0 : -1,
      // On a phone, the chosen day is drawn far above the map.
      onclick: (/** @type {MouseEvent} */ { detail }) =>
        detail > 0 && matchMedia("(max-width: 680px)").matches && scrollTo(0, 0),
      onfocus: () => moveTabStop(date),
      onblur: () => moveTabStop(undefined),
    });
  }

  const weeks = [];
  for (let monday = mondayOf(first); monday <= today; monday = addDays(monday, 7)) {
    const name = monday.slice(5, 7) === "01" ? monday.slice(0, 4) : shortMonth(monday);
    const month = h("span.month", {}, monday.slice(8) <= "07" && name);
    weeks.push(
      h(
        "div.week",
        { key: monday },
        month,
        WEEKDAYS.map((step) => cell(addDays(monday, step))),
      ),
    );
  }
  const names = WEEKDAYS.map((step) => h("span", {}, weekday(addDays(mondayOf(today), step))));
  const minutes = days.reduce((sum, day) => sum + minutesOf(day), 0);
  const total = ` ${whose} ${duration(minutes)} on ${counted(days.filter(minutesOf).length, "day")}`;
  /** @param {HTMLElement} node */
  const afterRender = (node) => bringIntoSight(node, chosen);
  return [
    h(
      "div.heading",
      {},
      h("h2", {}, `Since ${longDate(first)}`, h("span.dim", {}, total)),
      tabs("map", map, [
        ["", whoseTime()],
        ["agents", "Agents"],
      ]),
    ),
    h(
      "div.card.calendar",
      {},
      h("div.week.weekdays", { "aria-hidden": "true" }, h("span"), names),
      h("div.heatmap", { onkeydown, afterRender }, weeks),
      days.length > 0 && key(most),
    ),
  ];
}

/**
 * Past its usual length, the map goes back only as far as there is work.
 *
 * @param {Day[]} days Newest first.
 */
function firstDay(days) {
  const { today, retention_days: kept } = setup;
  const usual = addDays(today, 1 - (kept && kept <= 366 ? kept : USUAL_DAYS));
  const oldest = days.at(-1)?.work_date ?? usual;
  return [oldest, usual].sort()[0];
}

/** @param {number} level */
const shade = (level) => ({ "--level": level / LEVELS });

/** @param {number} most */
function key(most) {
  const swatches = Array.from({ length: LEVELS + 1 }, (_, level) => h("i.shade", { css: shade(level) }));
  return h("p.heatmap-key", {}, "0m", swatches, duration(most));
}

/** @param {string | undefined} date */
function moveTabStop(date) {
  focusedDay = date;
  redraw();
}

/** @param {KeyboardEvent & { currentTarget: HTMLElement }} event */
function onkeydown(event) {
  const step = STEPS.get(event.key);
  if (!step || !focusedDay || event.altKey || event.metaKey) return;
  event.preventDefault();
  cellOf(event.currentTarget, addDays(focusedDay, step))?.focus();
}

/** @type {(map: HTMLElement, date: string) => HTMLElement | null} */
const cellOf = (map, date) => map.querySelector(`[data-key="${date}"]`);

/**
 * Only when another day is chosen, and only if it is out of sight, so that the map never jumps by itself.
 *
 * @param {HTMLElement} map
 * @param {string} date
 */
function bringIntoSight(map, date) {
  if (map.dataset.chosen === date) return;
  map.dataset.chosen = date;
  const cell = cellOf(map, date)?.getBoundingClientRect();
  const { left, right } = map.getBoundingClientRect();
  if (cell && (cell.right <= left || cell.right > right + 1))
    map.scrollLeft += cell.left - (left + right) / 2;
}
