// Times, amounts of time and names, as text. Times are in the server's zone, since days are billed in that.

import { Failure } from "./api.js";

/** @import { Instant, Setup, Stretch } from "./types.js" */

export const MINUTE = 60_000;
const HALF_A_DAY = 720 * MINUTE;
const LONGEST_ID = 20;

let formats = formatsFor("UTC");
let skew = 0;
/** @type {Map<string, string>} */
let agentLabels = new Map();

/** @param {string} timeZone */
function formatsFor(timeZone) {
  /** @param {Intl.DateTimeFormatOptions} parts */
  const format = (parts) => new Intl.DateTimeFormat("en-GB", { ...parts, timeZone });
  return {
    clock: format({ hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
    date: format({ day: "numeric", month: "short", year: "numeric" }),
    zone: format({ timeZoneName: "short" }),
  };
}

/** @param {Setup} setup */
export function configure(setup) {
  try {
    formats = formatsFor(setup.timezone);
  } catch {
    const problem = `This browser doesn't know the server's time zone, “${setup.timezone}”.`;
    throw new Failure(`${problem} Set \`timezone\` there, such as Europe/Berlin.`, 400, "invalid_timezone");
  }
  skew = setup.now - Date.now();
  agentLabels = new Map(setup.agents.map(({ name, label }) => [name, label]));
}

/** By the server's clock. */
export const now = () => Date.now() + skew;

/** @type {(start: Instant, end: Instant) => number} */
export const minutesBetween = (start, end) => (new Date(end).getTime() - new Date(start).getTime()) / MINUTE;

/** @param {Instant} time */
export const clock = (time) => formats.clock.format(new Date(time));

/** @param {Instant} time */
export const dateAndTime = (time) => `${formats.date.format(new Date(time))}, ${clock(time)}`;

/** @param {number} time */
const zoneName = (time) =>
  formats.zone.formatToParts(time).find((part) => part.type === "timeZoneName")?.value;

/**
 * Near a change of the clocks a time may come twice, so there each says which one it is.
 *
 * @param {Stretch} stretch
 */
export function times(stretch) {
  const [start, end] = stretch.map((each) => Date.parse(each));
  const last = clock(end) === "00:00" ? "24:00" : clock(end);
  if (zoneName(start - HALF_A_DAY) === zoneName(end + HALF_A_DAY)) return `${clock(start)}–${last}`;
  return `${clock(start)} ${zoneName(start)}–${last} ${zoneName(end)}`;
}

/** @param {number} minutes */
export function duration(minutes) {
  const shown = Math.round(minutes * 10) / 10;
  const hours = Math.floor(shown / 60);
  const rest = Number((shown % 60).toFixed(1));
  if (!hours) return `${rest}m`;
  return `${hours}h ${rest < 10 ? "0" : ""}${rest}m`;
}

/** @param {Instant} time */
export function ago(time) {
  const minutes = Math.floor(minutesBetween(time, now()));
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 1440) return `${Math.floor(minutes / 60)} h ago`;
  return formats.date.format(new Date(time));
}

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} agent */
export const agentName = (agent) => agentLabels.get(agent) ?? agent;

/**
 * @param {string | null | undefined} title
 * @param {string} id
 */
export function sessionName(title, id) {
  if (title) return title;
  // Its end, since ids that are made from the time all begin alike.
  return `Session ${id.length > LONGEST_ID ? id.slice(-12) : id}`;
}
