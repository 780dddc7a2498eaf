// A day is text such as "2026-08-18". Arithmetic on days is done in UTC, where each has 24 hours.

/** @typedef {{ span: string, from: string, to: string, name: string }} Period */

const DAY = 86_400_000;
/** @type {Intl.DateTimeFormatOptions} */
const IN_FULL = { day: "numeric", month: "long", year: "numeric" };

/** @param {number} time */
const dayOf = (time) => new Date(time).toISOString().slice(0, 10);

/**
 * @param {string | undefined} text
 * @returns {text is string}
 */
export function isDay(text = "") {
  const time = Date.parse(text);
  // 30 February parses, as a day in March.
  return /^2\d{3}-\d\d-\d\d$/.test(text) && !Number.isNaN(time) && dayOf(time) === text;
}

/** @type {(day: string, days: number) => string} */
export const addDays = (day, days) => dayOf(Date.parse(day) + days * DAY);

/** @param {Intl.DateTimeFormatOptions} parts */
const formatOf = (parts) => new Intl.DateTimeFormat("en-GB", { ...parts, timeZone: "UTC" });

/** @param {Intl.DateTimeFormatOptions} parts */
function namer(parts) {
  const format = formatOf(parts);
  return (/** @type {string} */ day) => format.format(new Date(day));
}

export const weekday = namer({ weekday: "short" });
export const shortMonth = namer({ month: "short" });
export const shortDay = namer({ weekday: "short", day: "numeric", month: "short" });
export const dayWithYear = namer({ weekday: "short", day: "numeric", month: "short", year: "numeric" });
export const longDate = namer(IN_FULL);
const longDay = namer({ weekday: "long", ...IN_FULL });
const longMonth = namer({ month: "long", year: "numeric" });

/** @param {string} day */
export const mondayOf = (day) => addDays(day, -((new Date(day).getUTCDay() + 6) % 7));

/**
 * The day, the week from Monday, the month or the year that holds this day, or all that leads up to it.
 *
 * @param {string} day
 * @param {string} span
 * @returns {Period}
 */
export function periodOf(day, span) {
  if (span === "day") return { span, from: day, to: day, name: longDay(day) };
  if (span === "week") {
    const from = mondayOf(day);
    const to = addDays(from, 6);
    return { span, from, to, name: formatOf(IN_FULL).formatRange(new Date(from), new Date(to)) };
  }
  if (span === "year")
    return { span, from: `${day.slice(0, 4)}-01-01`, to: `${day.slice(0, 4)}-12-31`, name: day.slice(0, 4) };
  if (span === "all") return { span, from: addDays(day, -3652), to: day, name: "The last ten years" };
  const date = new Date(day);
  const to = dayOf(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1, 0));
  return { span, from: `${day.slice(0, 8)}01`, to, name: longMonth(day) };
}
