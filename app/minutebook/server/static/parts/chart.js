// A day or a week, with one lane for each project and person.

import { addressWith, go, viewAddress } from "../core/address.js";
import { shortDay, weekday } from "../core/days.js";
import { h } from "../core/dom.js";
import { counted, duration, minutesBetween, now, times } from "../core/format.js";
import { namesPeople, whoseTime } from "../core/people.js";
import { hasClients, setup } from "../core/server.js";
import { blockId, timesOf } from "./block.js";
import { dayScale } from "./day-scale.js";
import { marks, percent, position, scaleOf } from "./marks.js";
import { ownLanes } from "./own-lanes.js";
import { dayInWords } from "./stats.js";

/** @import { Content } from "../core/dom.js" */
/** @import { Block, Frame, Instant, Lane, Stretch, Timeline } from "../core/types.js" */
/** @import { Scale } from "./marks.js" */
/** @typedef {Frame & { scale: Scale }} Column */

const FEWEST_HOURS = 8;
const MOST_HOUR_LABELS = 6;
/** Drawn over the blocks, in this order. */
const LAYERS = /** @type {const} */ (["editor", "unattended", "ignored", "running", "acts"]);

/** @type {(frame: Frame, time: string) => boolean} */
const holds = (frame, time) => frame.start <= time && time < frame.end;

/** @type {(block: { start: string, end: string }) => Stretch} */
const stretchOf = (block) => [block.start, block.end];

/** @param {number} hours */
const hoursPerLabel = (hours) => Math.ceil(hours / MOST_HOUR_LABELS);

/** @param {number} hour */
const hourName = (hour) => `${String(hour).padStart(2, "0")}:00`;

/**
 * @param {Timeline} timeline
 * @param {boolean} isWhole Whether no filter hides any of a person's time.
 */
export function chart(timeline, isWhole) {
  const { frames, lanes } = timeline;
  const scales = frames.map(dayScale);
  const [first, last] = hoursToShow(timeline, scales);
  /** @type {Column[]} */
  const columns = frames.map((frame, index) => ({
    ...frame,
    scale: (time) => (scales[index](time) / 60 - first) / (last - first),
  }));
  const isWeek = frames.length > 1;
  const corner = h("div.label.dim", {}, isWeek && `Each day ${hourName(first)}–${hourName(last)}`);
  const days =
    isWeek &&
    h(
      "div.tracks.days",
      {},
      frames.map((frame) => dayLink(frame, timeline)),
    );
  return h(
    "section.card.chart",
    { "data-week": isWeek, "aria-label": "Timeline", css: { "--hours": last - first } },
    h("div.lane.axis", {}, corner, days, hourLabels(first, last)),
    isWhole && !isWeek && ownLanes(lanes, columns[0]),
    lanes.map((lane) => laneRow(lane, columns)),
    legend(lanes),
  );
}

/**
 * The hours on the clock that have work on any of the days.
 *
 * @param {Timeline} timeline
 * @param {((time: Instant) => number)[]} scales
 */
function hoursToShow({ frames, lanes }, scales) {
  let first = 24 - FEWEST_HOURS;
  let last = 0;
  for (const [start, end] of lanes.flatMap((lane) => [
    ...lane.blocks.map(stretchOf),
    ...lane.running,
    ...lane.editor,
    ...lane.added.map(stretchOf),
  ])) {
    const scale = scales[frames.findIndex((frame) => holds(frame, start))];
    first = Math.min(first, Math.floor(scale(start) / 60));
    last = Math.max(last, Math.ceil(scale(end) / 60));
  }
  // In whole steps, so that the labels reach both ends.
  const needed = Math.max(last - first, FEWEST_HOURS);
  const hours = Math.ceil(needed / hoursPerLabel(needed)) * hoursPerLabel(needed);
  first = Math.min(first, 24 - hours);
  return [first, first + hours];
}

/**
 * @param {number} first
 * @param {number} last
 */
function hourLabels(first, last) {
  const labels = [];
  for (let hour = first; hour <= last; hour += hoursPerLabel(last - first)) {
    labels.push(h("span.hour", { css: { left: percent((hour - first) / (last - first)) } }, hourName(hour)));
  }
  return h("div.hours", {}, labels);
}

/**
 * @param {Frame} frame
 * @param {Timeline} timeline
 */
function dayLink({ work_date: date }, { days }) {
  const day = days.find((each) => each.work_date === date);
  const both = day && dayInWords(day);
  return h(
    "a.day",
    { href: addressWith({ span: "day", date }), "data-key": `day ${date}`, title: both },
    h("span", {}, `${weekday(date)} `, h("span", {}, String(Number(date.slice(8))))),
    h("span.dim", {}, day ? duration(day.focus_minutes) : "–"),
  );
}

/**
 * @param {Lane} lane
 * @param {Column[]} columns
 */
function laneRow(lane, columns) {
  const key = JSON.stringify([lane.project, lane.person]);
  const link = { href: addressWith({ project: lane.project }), "data-key": `lane ${key}` };
  const added = lane.added.reduce((sum, { start, end }) => sum + minutesBetween(start, end), 0);
  const label = h(
    "div.label",
    {},
    h("a", link, h("bdi", {}, lane.project)),
    h(
      "span.dim",
      {},
      namesPeople() ? h("bdi.person", {}, lane.person) : "You",
      ` ${duration(lane.focus_minutes)}`,
    ),
    h("span.dim", {}, `Agents ${duration(lane.agent_minutes)}`),
    added > 0 && h("span.dim", {}, `${duration(added)} added`),
  );
  return h(
    "div.lane",
    { key },
    label,
    h(
      "div.tracks",
      {},
      columns.map((column) => track(lane, column)),
    ),
  );
}

/**
 * @param {Lane} lane
 * @param {Column} column
 */
function track(lane, column) {
  /** @param {Stretch[]} stretches */
  const thatDay = (stretches) => stretches.filter(([start]) => holds(column, start));
  const blocks = lane.blocks.filter((block) => holds(column, block.start));
  const added = lane.added.filter((each) => holds(column, each.start));
  const present = column.scale(now());
  return h(
    "div.track",
    {
      "data-day": weekday(column.work_date),
      "data-empty": !blocks.length && !added.length && !thatDay([...lane.running, ...lane.editor]).length,
    },
    present >= 0 && present < 1 && h("i.present", { css: { left: percent(present) } }),
    blocks.map((block) => blockButton(lane, block, column)),
    added.map((each) => addedLink(each, column)),
    LAYERS.map((kind) => marks(`layer.${kind}`, thatDay(lane[kind]), column.scale)),
  );
}

/**
 * @param {Lane} lane
 * @param {Block} block
 * @param {Column} column
 */
function blockButton(lane, block, column) {
  const whole = stretchOf(block);
  const id = blockId(lane, block);
  const about = [
    lane.project,
    `${shortDay(column.work_date)} ${times(whole)}`,
    timesOf(lane, block),
    counted(block.sessions.length, "session"),
  ].join(", ");
  const estimated = block.sessions.flatMap((part) => (part.estimated ? part.stretches : []));
  const onclick = () => go(addressWith({ block: id }));
  return h(
    "button.block",
    {
      key: id,
      "data-key": id,
      title: about,
      "aria-label": about,
      css: position(whole, column.scale),
      onclick,
    },
    marks("estimated", estimated, scaleOf(whole)),
    marks("worked", block.worked, scaleOf(whole)),
  );
}

/**
 * @param {Lane["added"][number]} added
 * @param {Column} column
 */
function addedLink(added, column) {
  const about = [`Added by hand, ${times(stretchOf(added))}`, added.note].filter(Boolean).join(": ");
  const css = position(stretchOf(added), column.scale);
  return h("a.added", {
    href: viewAddress({ view: "corrections", id: added.correction_id }),
    title: about,
    "aria-label": about,
    css,
  });
}

/** @param {Lane[]} lanes */
function legend(lanes) {
  /** @type {(kind: string, text: string) => Content} */
  const entry = (kind, text) => h("li", {}, h("span.sample", {}, h(`i.${kind}`)), text);
  const who = whoseTime() === "You" ? "You" : "The person";
  const parts = lanes.flatMap((lane) => lane.blocks).flatMap((block) => block.sessions);
  return h(
    "ul.legend",
    { "aria-label": "Key" },
    entry("acts", `${who}: a prompt or an answer`),
    entry("worked", "The agent working"),
    entry("running", "A tool or the model running"),
    entry("bridged", `A pause of up to ${setup.gap_minutes} min`),
    lanes.some((lane) => lane.unattended.length) && entry("unattended", "Scheduled or scripted work"),
    parts.some((part) => part.estimated) && entry("estimated", "Estimated, with no transcript"),
    lanes.some((lane) => lane.editor.length) && entry("editor", `${who}, in an editor`),
    lanes.some((lane) => lane.added.length) && entry("added", "Added by hand"),
    lanes.some((lane) => lane.ignored.length) &&
      entry("ignored", hasClients() ? "Ignored: on no bill" : "Ignored"),
  );
}
