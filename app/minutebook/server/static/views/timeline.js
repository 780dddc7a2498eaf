// A day or a week of work, above a map of all the days.

import { params } from "../core/address.js";
import { call } from "../core/api.js";
import { periodOf, shortDay } from "../core/days.js";
import { h } from "../core/dom.js";
import { duration, MINUTE, now } from "../core/format.js";
import { live } from "../core/live.js";
import { namesPeople, whoseTime } from "../core/people.js";
import { Resource } from "../core/resource.js";
import { server, setup } from "../core/server.js";
import { openBlock } from "../parts/block.js";
import { chart } from "../parts/chart.js";
import { actionButton, agentSelect, chips, periodPicker } from "../parts/controls.js";
import { addTimeButton } from "../parts/correction-forms.js";
import { clockChange } from "../parts/day-scale.js";
import { openForm } from "../parts/dialog.js";
import { table } from "../parts/elements.js";
import { firstRun } from "../parts/first-run.js";
import { heatmap, heatmapDays } from "../parts/heatmap.js";
import { importTime } from "../parts/import-form.js";
import { empty, loaded, notice } from "../parts/messages.js";
import { measures, tiesHint } from "../parts/stats.js";
import { toast } from "../parts/toast.js";

/** @import { Period } from "../core/days.js" */
/** @import { DaysReport, Entry, Query, Summary, Timeline, View } from "../core/types.js" */

// The map is the largest report, and changes slowly.
const MAP_LASTS = 5 * MINUTE;

/** @type {View} */
export function timelineView(signal) {
  /** @type {Resource<Timeline>} */
  const timeline = new Resource(signal, "reports/timeline");
  /** @type {Resource<DaysReport>} */
  const allDays = new Resource(signal, "reports/days");
  const enteredAt = now();

  return () => {
    const { period, picker } = periodPicker(setup.today, ["day", "week"]);
    const { project, agent, person, machine, block } = params();
    const only = { project, agent, person, machine };
    // A rename changes the catalog's version, and a block that is opened must not wait to hear of that.
    timeline.for(
      { from: period.from, to: period.to, ...only },
      [server.refreshes, live.version, block].join(),
    );
    const mapAge = Math.max(0, Math.floor((now() - enteredAt) / MAP_LASTS));
    allDays.for(
      { days: heatmapDays(), ...only },
      [setup.today, server.health?.syncing, server.changes, mapAge].join(),
    );

    /** @param {Timeline} found */
    const drawn = (found) => [
      notice(found.notice),
      found.frames.map(clockChange).map(notice),
      found.lanes.length || found.swept.length ? measures(found) : noWork(period.span, only),
      found.lanes.length > 0 && chart(found, !(project || agent || machine)),
      sweptDays(found.swept),
      tiesHint(found.lanes, found.totals),
    ];
    return [
      picker,
      filters(period, only),
      loaded(timeline, drawn),
      h(
        "section.days-map",
        {},
        loaded(allDays, (map) =>
          heatmap(daysOf(map, timeline.isCurrent ? timeline.value : undefined), period),
        ),
      ),
      timeline.isCurrent && timeline.value && openBlock(timeline.value),
    ];
  };
}

/**
 * @param {Period} period
 * @param {Record<string, string | undefined>} only
 */
function filters({ from, to, span }, only) {
  const { project, machine, person } = only;
  const date = [to, setup.today].sort()[0];
  const month = periodOf(date, "month");
  const toImport = month.from <= from && to <= month.to ? month : { from, to };
  // A stand-up is one's own, so that is what an admin gets until they choose a person.
  const isOwn = namesPeople() && !person && setup.people.includes(setup.person);
  const summed = { from, to, by: span, ...only, person: isOwn ? setup.person : person };
  return h(
    "div.filters",
    {},
    agentSelect(),
    chips({ project, machine }),
    addTimeButton({ date, project, person }),
    setup.can_write && actionButton("Import", () => importTime(toImport)),
    actionButton(isOwn ? "Copy my summary" : "Copy summary", () => copySummary(summed)),
    h("span.dim.zone", {}, `Times are in ${setup.timezone}`),
  );
}

/**
 * The map's days, newest first. Those in sight come from the timeline, which is newer.
 *
 * @param {DaysReport} map
 * @param {Timeline | undefined} timeline
 */
function daysOf({ days }, timeline) {
  const byDate = new Map([...days, ...(timeline?.days ?? [])].map((day) => [day.work_date, day]));
  return [...byDate.values()]
    .filter((day) => day.focus_minutes || day.agent_minutes)
    .sort((one, other) => other.work_date.localeCompare(one.work_date));
}

/** @param {Query} query */
async function copySummary(query) {
  /** @type {Summary} */
  const { markdown, html = "" } = await call("reports/summary", { query });
  if (!markdown) return toast("There is no work to sum up.");
  try {
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": markdown, "text/html": html })]);
    toast("Copied, as rich text and as Markdown.");
  } catch {
    // Browsers offer the clipboard only over HTTPS or on this machine.
    const content = h("textarea", { readonly: true, rows: 14, value: markdown, "aria-label": "The summary" });
    openForm({ title: "Copy this summary", content, action: "Done", submit: async () => {} });
  }
}

/**
 * @param {string} span
 * @param {Query} only
 */
function noWork(span, only) {
  if (!setup.has_work) return firstRun();
  const filtered = Object.values(only).some(Boolean) ? " that matches the filters" : "";
  const hint = server.health?.syncing
    ? "Transcripts are still being read."
    : "Days with work are marked below.";
  return empty(`No work${filtered} in this ${span}`, hint);
}

/** @param {Entry[]} entries Of the days past retention, which have totals and nothing to draw. */
function sweptDays(entries) {
  if (!entries.length) return null;
  const inOrder = [...entries].sort((one, other) => one.work_date.localeCompare(other.work_date));
  return h(
    "section.swept-days",
    {},
    h("h2", {}, "Past retention", h("span.dim", {}, " Only the totals are kept")),
    h("div.card", {}, table("effects", ["Day", "Project", whoseTime(), "Agents"], inOrder.map(sweptRow))),
  );
}

/** @param {Entry} entry */
function sweptRow({ work_date: date, project, person, focus_minutes: focus = 0, agent_minutes: agents }) {
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, shortDay(date)),
    h("th", { scope: "row" }, h("bdi", {}, project), namesPeople() && h("bdi.dim", {}, ` ${person}`)),
    h("td", {}, duration(focus)),
    h("td", {}, duration(agents)),
  );
}
