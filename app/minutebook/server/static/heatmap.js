// Each retained day as a cell, darker with more work.

import { call } from "./api.js";
import { addressWith } from "./controls.js";
import { h } from "./dom.js";
import { addDays, counted, dayName, duration, periodOf, shortDay } from "./format.js";

const STEPS = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -7, ArrowRight: 7 };
const LONGEST = 3660;

/** The map is one stop for the Tab key, and the arrows move within it. */
function onkeydown(event) {
  if (!(event.key in STEPS)) return;
  event.preventDefault();
  event.currentTarget.querySelector(`[data-key="${addDays(event.target.dataset.key, STEPS[event.key])}"]`)?.focus();
}

export default async function heatmap({ today, retention_days: kept }, period, only) {
  const { days, totals } = await call("reports/days", { days: Math.min(kept || LONGEST, LONGEST), ...only });
  const byDate = new Map(days.map((day) => [day.work_date, day]));
  const first = kept && kept <= 366 ? addDays(today, 1 - kept) : [addDays(today, -179), days.at(-1)?.work_date].sort()[0];
  const most = Math.max(1, ...days.map((day) => day.active_minutes));
  const stop = first <= period.from && period.from <= today ? period.from : today;

  const cell = (date) => {
    if (date < first || date > today) return h("span");
    const day = byDate.get(date);
    const about = `${shortDay(date)}: ${day ? `${duration(day.active_minutes)} active, up to ${counted(day.peak_concurrency, "agent")} at once` : "no work"}`;
    return h("a", {
      href: addressWith({ date }),
      title: about,
      "aria-label": about,
      "aria-current": period.from <= date && date <= period.to && "date",
      "data-level": day ? Math.max(1, Math.ceil((4 * day.active_minutes) / most)) : 0,
      "data-key": date,
      tabindex: date === stop ? 0 : -1,
    });
  };
  const weeks = [];
  for (let monday = periodOf(first, "week").from; monday <= today; monday = addDays(monday, 7)) {
    const month = h("span.month", {}, monday.slice(8) <= "07" && dayName(monday, { month: "short" }));
    weeks.push([month, Array.from({ length: 7 }, (_, at) => cell(addDays(monday, at)))]);
  }
  return [
    h("h2", {}, `Since ${dayName(first, { day: "numeric", month: "long", year: "numeric" })}`, h("span.dim", {}, ` ${duration(totals.active_minutes)} active on ${counted(days.length, "day")}`)),
    h("div.card.scrolls", {}, h("div.heatmap", { onkeydown, css: { "--weeks": weeks.length } }, weeks)),
  ];
}
