// Who is waiting for you, and who is running.

import { call } from "./api.js";
import { code, empty, fill, h, stat } from "./dom.js";
import { Feed } from "./feed.js";
import { duration } from "./format.js";
import { isWaiting } from "./live.js";
import { sessionRow } from "./rows.js";

const SECTIONS = [
  ["Waiting for you", isWaiting],
  ["Running", (row) => row.hasActivePrompt && !isWaiting(row)],
  ["Open, and idle", (row) => !row.hasActivePrompt && !isWaiting(row)],
];

export function measures({ totals, days }) {
  return h(
    "dl.stats",
    {},
    stat("Attended", duration(totals.attended_minutes), "While you were there"),
    stat("Active", duration(totals.active_minutes), "Minutes with work"),
    stat("Running", duration(totals.running_minutes), "Silent tools and models"),
    stat("In blocks", duration(totals.block_minutes), totals.estimated_minutes ? `${duration(totals.estimated_minutes)} of it estimated` : "With short pauses"),
    stat("Agent time", duration(totals.agent_minutes), "All agents added up"),
    stat("Peak concurrency", String(Math.max(0, ...days.map((day) => day.peak_concurrency))), "Agents in one minute"),
  );
}

export default function now({ app, signal, keepDrawn }) {
  const list = h("div");
  const draw = () => {
    if (!feed.rows) return feed.failure && fill(list, empty("This couldn't be loaded", feed.failure.message));
    // Live state says who is there; the catalog adds names as soon as it has them.
    const named = new Set(feed.rows.map((row) => row.sessionId));
    const rows = [
      ...feed.rows.filter((row) => app.live.rows.has(row.sessionId)),
      ...[...app.live.rows.values()].filter((row) => !named.has(row.sessionId)),
    ];
    const machine = new Set(feed.rows.map((row) => row.machine)).size > 1;
    const section = ([title, admits]) => {
      const own = rows.filter(admits);
      const items = own.map((row) => sessionRow(row, { machine }));
      return own.length > 0 && h("section", {}, h("h2", {}, title, h("span.dim", {}, ` ${own.length}`)), h("ul.card.list", {}, items));
    };
    const labels = (admits) => new Intl.ListFormat("en-GB").format(app.setup.agents.filter(admits).map((agent) => agent.label));
    const byThemselves = labels((agent) => agent.is_live_without_hooks);
    const withHooks = labels((agent) => agent.has_hooks && !agent.is_live_without_hooks);
    const help = [`${byThemselves} show up by themselves. For ${withHooks}, run `, code("minutebook hooks install"), "."];
    fill(list, rows.length ? SECTIONS.map(section) : empty("No agent is running or waiting", help));
  };
  const query = { live: true, size: 100 };
  const feed = new Feed({ live: app.live, signal, path: "workspaces/-/sessions", query, pages: 10, onChange: draw });
  const today = async () => [h("h2", {}, "Today"), measures(await call("reports/days", { days: 1 }))];
  return [h("div.heading", {}, h("h1", {}, "Now")), list, keepDrawn(h("section"), today)];
}
