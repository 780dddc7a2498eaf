// Times are shown in the server's zone, since that is the one that days are billed in.

export const MINUTE = 60_000;
let clockFormat;
let dateFormat;
let skew = 0;

export function configure(setup) {
  const timeZone = setup.timezone;
  clockFormat = new Intl.DateTimeFormat("en-GB", { hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZone });
  dateFormat = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone });
  skew = setup.now - Date.now();
  for (const { name, label } of setup.agents) AGENTS.set(name, label);
}

export const now = () => Date.now() + skew;
export const clock = (time) => clockFormat.format(new Date(time));
export const minutesBetween = (start, end) => (new Date(end) - new Date(start)) / MINUTE;
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function duration(minutes) {
  const shown = Math.round(minutes * 10) / 10;
  const [hours, rest] = [Math.floor(shown / 60), Number((shown % 60).toFixed(1))];
  return hours ? `${hours}h ${rest < 10 ? "0" : ""}${rest}m` : `${rest}m`;
}

export function ago(time) {
  const minutes = Math.floor(minutesBetween(time, now()));
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h ago` : dateFormat.format(new Date(time));
}

// A day is "2026-08-18". Arithmetic on days is done in UTC, where each has 24 hours.
const iso = (date) => date.toISOString().slice(0, 10);
export const isDay = (text) => /^2\d{3}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));
export const addDays = (day, days) => iso(new Date(Date.parse(day) + days * 1440 * MINUTE));
export const dayName = (day, parts) => new Date(day).toLocaleDateString("en-GB", { ...parts, timeZone: "UTC" });
export const shortDay = (day) => dayName(day, { weekday: "short", day: "numeric", month: "short" });

/** The day, the week from Monday, or the month that holds this day. */
export function periodOf(day, span) {
  const date = new Date(day);
  const long = { day: "numeric", month: "long", year: "numeric" };
  if (span === "day") return { from: day, to: day, name: dayName(day, { weekday: "long", ...long }) };
  if (span === "week") {
    const from = addDays(day, -((date.getUTCDay() + 6) % 7));
    const to = addDays(from, 6);
    return { from, to, name: new Intl.DateTimeFormat("en-GB", { ...long, timeZone: "UTC" }).formatRange(new Date(from), new Date(to)) };
  }
  const to = iso(new Date(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1, 0)));
  return { from: `${day.slice(0, 8)}01`, to, name: dayName(day, { month: "long", year: "numeric" }) };
}

export const AGENTS = new Map();
export const agentName = (agent) => AGENTS.get(agent) ?? agent;
export const sessionName = (title, id) => title || `Session ${id.length > 20 ? `${id.slice(0, 4)}…${id.slice(-6)}` : id}`;
