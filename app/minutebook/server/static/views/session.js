// One session: where it is, when it worked, and how to take it up again.

import { dayAddress, params, sessionAddress, viewAddress } from "../core/address.js";
import { call, workspacePath } from "../core/api.js";
import { dayWithYear } from "../core/days.js";
import { h } from "../core/dom.js";
import { agentName, counted, dateAndTime, duration, sessionName } from "../core/format.js";
import { live } from "../core/live.js";
import { isTeam } from "../core/people.js";
import { Resource } from "../core/resource.js";
import { redraw } from "../core/screen.js";
import { server, setup } from "../core/server.js";
import { actionButton, copyable, heading } from "../parts/controls.js";
import { moveOrIgnore } from "../parts/correction-forms.js";
import { LIST_PRICE, usageTable } from "../parts/costs.js";
import { facts, itemText, link, section } from "../parts/elements.js";
import { percent } from "../parts/marks.js";
import { empty, failed, loaded, notice } from "../parts/messages.js";
import { sessionActions } from "../parts/session-actions.js";
import { groupTag, pinMarker, state } from "../parts/session-row.js";

/** @import { Failure } from "../core/api.js" */
/** @import { Content } from "../core/dom.js" */
/** @import { Group, Query, Row, SessionDay, SessionDetails, UsageReport, View } from "../core/types.js" */

/** @type {View} */
export function sessionView(signal) {
  const details = new Resource(signal, loadDetails);
  /** @type {Resource<UsageReport>} */
  const usage = new Resource(signal, "reports/usage");
  /** @type {Resource<{ groups: Group[] }>} */
  const groups = new Resource(signal, workspacePath("", "session-groups"));
  let changes = 0;

  async function reload() {
    changes += 1;
    redraw();
  }

  return () => {
    const { id = "" } = params();
    if (!id) return [heading("Session"), notFound()];
    const liveRow = live.rows.get(id);
    details.for({ id }, [server.refreshes, live.version, liveRow?.updatedAt, changes].join());
    const row = details.isCurrent ? details.value?.session : undefined;
    if (row?.activeMinutes)
      usage.for({ session_id: id, by: "model" }, [server.refreshes, row.updatedAt].join());
    const spent = row?.activeMinutes && usage.isCurrent ? byModel(usage.value) : null;
    const controls = row && [
      liveRow && state({ ...row, ...liveRow, person: row.person }),
      row.groupId && groupTag(row, groups.for({}, `${live.version} ${changes}`).value?.groups ?? []),
      row.isArchived && h("span.tag.plain", {}, "Archived"),
      setup.can_write && row.activeMinutes > 0 && actionButton("Correct its time", () => correctSession(row)),
      setup.can_write && !row.isReadOnly
        ? h("div.actions", {}, sessionActions(row, reload))
        : row.isPinned && pinMarker(),
    ];
    return [
      heading(row ? h("bdi", {}, sessionName(row.displayName, id)) : "Session", controls),
      loaded(
        details,
        (found) => [about(found), resume(found.session), byDay(found.days), spent],
        detailsFailed,
      ),
    ];
  };
}

/** @type {(query: Query, signal: AbortSignal) => Promise<SessionDetails>} */
const loadDetails = ({ id }, signal) => call(`session/${encodeURIComponent(String(id))}/details`, { signal });

/** @type {(row: Row) => unknown} */
const correctSession = ({ sessionId, displayName }) =>
  moveOrIgnore(sessionName(displayName, sessionId), { session_id: sessionId });

function notFound() {
  const search = link(viewAddress({ view: "sessions" }), "Search the sessions");
  return empty("There is no such session", "It may have been purged. ", search, ".");
}

/** @param {Failure} failure */
const detailsFailed = (failure) => (failure.status === 404 ? notFound() : failed(failure));

/** @param {SessionDetails} details */
function about({ session: row, branches }) {
  const project = link(viewAddress({ view: "sessions", project: row.project }), row.project);
  const parent = row.parentSessionId;
  /** @type {Record<string, Content>} */
  const entries = {
    Project: h("bdi", {}, project),
    Folder: h("bdi", {}, row.workspaceCwd),
    Branches: branches.length > 0 && facts(branches),
    Agent: agentName(row.agent),
    Machine: h("bdi", {}, row.machine),
    Person: isTeam() && h("bdi", {}, row.person),
    Began: dateAndTime(row.createdAt),
    "Last work": row.updatedAt && dateAndTime(row.updatedAt),
    "Started by": parent && link(sessionAddress(parent), sessionName(null, parent)),
    Id: h("code", {}, row.sessionId),
  };
  const terms = Object.entries(entries).map(
    ([label, value]) => value && [h("dt", {}, label), h("dd", {}, value)],
  );
  return h("dl.card.details", {}, terms);
}

/** @param {Row} row */
function resume(row) {
  if (!row.resumeCommand) {
    const cause =
      "There is no command for this one: its agent has none, or its folder or full id isn't known.";
    return section("Resume", h("p.dim", {}, cause));
  }
  const where = h("span.dim", {}, " in a shell on ", h("bdi", {}, row.machine));
  return section(["Resume", where], copyable("The resume command", row.resumeCommand));
}

/** @param {UsageReport | undefined} report */
function byModel(report) {
  if (!report || !(report.rows.length || report.notices.length)) return null;
  const table = report.rows.length > 0 && usageTable("Model", report, ({ key }) => h("bdi", {}, key));
  return section(["Usage", h("span.dim", {}, ` ${LIST_PRICE}`)], report.notices.map(notice), table);
}

/** @param {SessionDay[]} days */
function byDay(days) {
  if (!days.length) return empty("No minutes", "It hasn't worked yet, or its minutes are past retention.");
  const most = Math.max(1, ...days.map((day) => day.activeMinutes));
  const total = days.reduce((sum, day) => sum + day.activeMinutes, 0);
  const showsProjects = new Set(days.flatMap((day) => day.projects)).size > 1;
  const items = days.map(({ date, activeMinutes, projects, branches }) => {
    const day = h("a", { href: dayAddress(date), "data-key": `day ${date}` }, dayWithYear(date));
    return h(
      "li.recent-day",
      { key: date },
      itemText(day, facts([...(showsProjects ? projects : []), ...branches])),
      h("div.strip", {}, h("i.worked", { css: { width: percent(activeMinutes / most) } })),
      h("div.when", {}, h("span", {}, `Agents ${duration(activeMinutes)}`)),
    );
  });
  const summary = h("span.dim", {}, ` Agents ${duration(total)} on ${counted(days.length, "day")}`);
  return section(["By day", summary], h("ul.card", {}, items));
}
