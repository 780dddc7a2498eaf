// Where an instant lies on a day's clock face, so that 09:00 is in the same place on a day of 23 or 25 hours.

import { shortDay } from "../core/days.js";
import { clock, duration, MINUTE, minutesBetween } from "../core/format.js";

/** @import { Frame, Instant } from "../core/types.js" */

const MINUTES_A_DAY = 1440;

/** @param {number} time */
function minuteOnClock(time) {
  const [hours, minutes] = clock(time).split(":").map(Number);
  return hours * 60 + minutes;
}

/**
 * An hour that comes twice is drawn at half its width, so that nothing runs backwards.
 *
 * @param {Frame} frame
 * @returns {(time: Instant) => number} Minutes since 00:00.
 */
export function dayScale(frame) {
  const start = Date.parse(frame.start);
  const length = minutesBetween(start, frame.end);
  // Where the clocks skip midnight, the day begins later.
  const first = minuteOnClock(start);
  const skipped = MINUTES_A_DAY - first - length;
  if (!skipped) return (time) => first + minutesBetween(start, time);

  let change = 0;
  while (change < length && minuteOnClock(start + change * MINUTE) === first + change) change += 15;
  const repeated = Math.max(0, -skipped);
  return (time) => {
    const passed = minutesBetween(start, time);
    if (passed < change - repeated) return first + passed;
    if (passed >= change + repeated) return first + passed + skipped;
    return first + (change - repeated + passed) / 2;
  };
}

/** @param {Frame} frame */
export function clockChange(frame) {
  const extra = minutesBetween(frame.start, frame.end) - MINUTES_A_DAY;
  if (!extra) return null;
  const direction = extra > 0 ? "back" : "forward";
  return `The clocks change on ${shortDay(frame.work_date)}: they go ${direction} ${duration(Math.abs(extra))}.`;
}
