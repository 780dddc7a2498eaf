// Who is waiting for you, who has finished and who is running. With nobody there, the recent days.

import { dayAddress, params } from "../core/address.js";
import { call } from "../core/api.js";
import { addDays, shortDay } from "../core/days.js";
import { h } from "../core/dom.js";
import { Feed } from "../core/feed.js";
import { agentName, ago, counted, dateAndTime, duration, minutesBetween, now } from "../core/format.js";
import { isWaiting, live, stateOf } from "../core/live.js";
import { isYou, personOfRow, whoseTime } from "../core/people.js";
import { Resource } from "../core/resource.js";
import { server, setup } from "../core/server.js";
import { heading } from "../parts/controls.js";
import { facts, itemText, section } from "../parts/elements.js";
import { firstRun } from "../parts/first-run.js";
import { loaded, prose } from "../parts/messages.js";
import { notifyButton } from "../parts/notifying.js";
import { hasSeveralMachines, sessionRow } from "../parts/session-row.js";
import { measures } from "../parts/stats.js";

/** @import { Agent, Day, DaysReport, HistoryPage, Limit, LimitList, LiveRow, Query, Row, View } from "../core/types.js" */
/** @typedef {Day & { projects: string[] }} RecentDay */

const DAY = 1440;
const MOST_LIVE = 1000;
const RECENT_DAYS = 7;
const SECTIONS = {
  waiting: "Waiting for you",
  waitingForOthers: "Waiting for someone else",
  finished: "Finished",
  running: "Running",
  idle: "Open, and idle",
};

/** @type {View} */
export function nowView(signal) {
  const feed = new Feed(signal, "workspaces/-/sessions", { live: true }, MOST_LIVE);
  /** @type {Resource<DaysReport>} */
  const today = new Resource(signal, "reports/days");
  const recent = new Resource(signal, loadRecentDays);
  /** @type {Resource<LimitList>} */
  const limits = new Resource(signal, "limits");
  const subscriptions = () => limitsSection(limits.for({ person: params().person }).value?.limits ?? []);

  function nobodyThere() {
    // A first session changes the catalog's version.
    return loaded(recent.for({ person: params().person }, `${server.refreshes} ${live.version}`), (days) => {
      if (!days.length) return [setup.has_work ? howToGoLive() : firstRun(), subscriptions()];
      const hasToday = days[0].work_date === setup.today;
      return [howToGoLive(), subscriptions(), hasToday && todaySection(), recentDays(days)];
    });
  }
  const todaySection = () =>
    section("Today", loaded(today.for({ days: 1, person: params().person }), measures));

  return () => [
    heading("Now", notifyButton()),
    loaded(feed, (loadedRows) => {
      const { person } = params();
      const everyones = liveRows(loadedRows, feed.awaitsTitles);
      const rows = everyones.filter((row) => !person || person === (row.person ?? "me"));
      return rows.length ? [sections(rows), subscriptions(), todaySection()] : nobodyThere();
    }),
  ];
}

/**
 * Live state says who is there, even when the catalog is slow or failing.
 *
 * @param {Row[]} rows
 * @param {boolean} awaitsTitles
 * @returns {(LiveRow & Partial<Row>)[]}
 */
function liveRows(rows, awaitsTitles) {
  const listed = new Set(rows.map((row) => row.sessionId));
  const nameless = awaitsTitles ? [] : [...live.rows.values()].filter((row) => !listed.has(row.sessionId));
  return [...rows.filter((row) => live.rows.has(row.sessionId)), ...nameless];
}

/** @param {(LiveRow & Partial<Row>)[]} rows */
function sections(rows) {
  const showsMachine = hasSeveralMachines(rows);
  const byState = Map.groupBy(rows, (row) =>
    isWaiting(row) && !isYou(row.person) ? "waitingForOthers" : String(stateOf(row)),
  );
  return Object.entries(SECTIONS).map(([state, title]) => {
    const items = (byState.get(state) ?? []).map((row) => {
      const tag = row.isArchived && h("span.tag.plain", {}, "Archived");
      return sessionRow(row, { showsMachine, tag, showsHowLong: true });
    });
    const count = h("span.dim", {}, ` ${items.length}`);
    return items.length > 0 && section([title, count], h("ul.card", {}, items));
  });
}

function howToGoLive() {
  const { person } = params();
  if (person && !isYou(person))
    return h(
      "div.empty.short",
      {},
      h("h2", {}, "No agent of ", h("bdi", {}, person), " is running or waiting"),
    );
  /** @param {(agent: Agent) => boolean} admits */
  const labels = (admits) =>
    new Intl.ListFormat("en-GB").format(setup.agents.filter(admits).map(({ label }) => label));
  const byThemselves = labels((agent) => agent.is_live_without_hooks);
  const needHooks = labels((agent) => agent.has_hooks && !agent.is_live_without_hooks);
  const help = [
    byThemselves && `Sessions of ${byThemselves} show up by themselves while they run.`,
    needHooks && `Those of ${needHooks} need hooks.`,
    "Without hooks, only Claude Code shows that it waits. To add them, run `minutebook hooks install`.",
  ]
    .filter(Boolean)
    .join(" ");
  return h("div.empty.short", {}, h("h2", {}, "No agent is running or waiting"), h("p", {}, prose(help)));
}

/**
 * The latest days with work, however long ago they were.
 *
 * @param {Query} whose
 * @param {AbortSignal} signal
 * @returns {Promise<RecentDay[]>}
 */
async function loadRecentDays(whose, signal) {
  /** @type {HistoryPage} */
  const { entries } = await call("sessions/history", { query: { days: 3660, size: 50, ...whose }, signal });
  const byDate = Map.groupBy(entries, (entry) => entry.work_date);
  // History has only the agents' days. One with only a call or editor time may be among the latest.
  const oldest = [...byDate.keys()].at(RECENT_DAYS - 1) ?? [...byDate.keys(), monthAgo()].sort()[0];
  /** @type {DaysReport} */
  const { days } = await call("reports/days", { query: { from: oldest, ...whose }, signal });
  return days.slice(0, RECENT_DAYS).map((day) => {
    const projects = new Set(byDate.get(day.work_date)?.map((entry) => entry.project));
    return { ...day, projects: [...projects] };
  });
}

const monthAgo = () => addDays(setup.today, -30);

/** @param {RecentDay[]} days */
function recentDays(days) {
  const items = days.map(({ work_date: date, projects, focus_minutes, agent_minutes }) => {
    const link = h("a", { href: dayAddress(date), "data-key": `day ${date}` }, shortDay(date));
    const own = h("span", {}, h("bdi", {}, whoseTime()), ` ${duration(focus_minutes)}`);
    const agents = h("span.dim", {}, `Agents ${duration(agent_minutes)}`);
    const what = itemText(link, facts(projects));
    return h("li.recent-day", { key: date }, what, h("div.when", {}, own, agents));
  });
  return section("Recent days", h("ul.card", {}, items));
}

/** @param {Limit[]} limits How much of each subscription is used, as the agents last reported. */
function limitsSection(limits) {
  const inForce = limits.filter((limit) => Date.parse(limit.resets_at) > now());
  return inForce.length > 0 && section("Limits", h("ul.card", {}, inForce.map(limitItem)));
}

/** @param {Limit} limit */
function limitItem({ person, agent, window_minutes: minutes, used_percent: used, resets_at, seen_at }) {
  const left = Math.ceil(minutesBetween(now(), resets_at));
  const resets = left < DAY ? `Resets in ${duration(left)}` : `Resets on ${dateAndTime(resets_at)}`;
  const name = [h("bdi", {}, agentName(agent)), `, ${lengthOf(minutes)}`];
  const bar = h("meter", { max: 100, high: 80, optimum: 0, value: String(used) });
  return h(
    "li.recent-day",
    { key: `${person} ${agent} ${minutes}` },
    itemText(name, facts([personOfRow(person), resets, `Seen ${ago(seen_at)}`])),
    h("label.when", {}, `${Math.floor(used)}% used`, bar),
  );
}

/** @param {number} minutes */
function lengthOf(minutes) {
  if (minutes % DAY === 0) return counted(minutes / DAY, "day");
  return minutes % 60 === 0 ? counted(minutes / 60, "hour") : duration(minutes);
}
