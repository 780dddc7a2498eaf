// A day or a week, with one lane per project.

import { call } from "./api.js";
import { addressWith, params, periodPicker, select } from "./controls.js";
import { dialog, empty, h, notice } from "./dom.js";
import { agentName, AGENTS, clock, counted, dayName, duration, MINUTE, minutesBetween, now, sessionName, shortDay } from "./format.js";
import heatmap from "./heatmap.js";
import { measures } from "./now.js";

const percent = (part) => `${(part * 100).toFixed(3)}%`;

/** Where a stretch lies within a range. */
function place([start, end], [from, to]) {
  const whole = minutesBetween(from, to);
  return { left: percent(minutesBetween(from, start) / whole), width: percent(minutesBetween(start, end) / whole) };
}

const marks = (kind, stretches, range) => stretches.map((each) => h(`i.${kind}`, { css: place(each, range) }));
const times = ([start, end]) => `${clock(start)}–${clock(end) === "00:00" ? "24:00" : clock(end)}`;
const dayHas = (frame) => ([start]) => frame.start <= start && start < frame.end;
const holds = (frame) => (block) => frame.start <= block.start && block.start < frame.end;

/** The hours since midnight to show: those that have work on any of these days, and at least eight. */
function hoursOf({ frames, lanes }) {
  const offsets = frames.flatMap((frame) =>
    lanes
      .flatMap((lane) => [...lane.blocks.map(({ start, end }) => [start, end]), ...lane.running])
      .filter(dayHas(frame))
      .flatMap((stretch) => stretch.map((at) => minutesBetween(frame.start, at) / 60)),
  );
  const first = Math.min(Math.floor(Math.min(...offsets)), 16);
  return [first, Math.max(Math.ceil(Math.max(...offsets)), first + 8)];
}

function minutesWithin(stretches, [from, to]) {
  const overlap = ([start, end]) => minutesBetween(start > from ? start : from, end < to ? end : to);
  return stretches.reduce((sum, stretch) => sum + Math.max(0, overlap(stretch)), 0);
}

function openBlock(lane, block, day) {
  const range = [block.start, block.end];
  const part = (each) =>
    h(
      "li",
      {},
      h("div.name", {}, h("bdi", {}, sessionName(each.title, each.session_id)), h("span.dim", {}, `${duration(each.minutes)} ${each.estimated ? "estimated" : "worked"}`)),
      h("div.facts", {}, [agentName(each.agent), ...each.branches].map((fact) => h("bdi", {}, fact))),
      h("div.strip", {}, marks(each.estimated ? "estimated" : "worked", each.stretches, range)),
      h("p.minutes", {}, each.stretches.map((stretch) => h("span", {}, times(stretch)))),
    );
  const summary = `${shortDay(day)}, ${times(range)}. ${duration(block.active_minutes)} active in a block of ${duration(minutesBetween(...range))}.`;
  const kinds = [["Your acts", lane.acts], ["Tool or model running", lane.running], ["Unattended", lane.unattended], ["Attended", lane.attended]]
    .map(([label, stretches]) => [label, minutesWithin(stretches, range)])
    .filter(([label, minutes]) => minutes || label === "Attended")
    .map(([label, minutes]) => `${label}: ${duration(minutes)}.`);
  dialog(lane.project, [h("p.dim", {}, summary), h("p.dim", {}, kinds.join(" ")), h("ul.parts", {}, block.sessions.map(part))]);
}

function blockButton(lane, block, day, range) {
  const own = [block.start, block.end];
  const about = `${lane.project}, ${shortDay(day)} ${times(own)}, ${duration(block.active_minutes)} active, ${duration(minutesWithin(lane.attended, own))} attended, ${counted(block.sessions.length, "session")}`;
  const key = [lane.project, lane.person, block.start].join();
  return h(
    "button.block",
    { css: place(own, range), title: about, "aria-label": about, "data-key": key, onclick: () => openBlock(lane, block, day) },
    marks("estimated", block.sessions.filter((each) => each.estimated).flatMap((each) => each.stretches), own),
    marks("worked", block.worked, own),
  );
}

function chart(timeline, setup) {
  const { frames, lanes, days } = timeline;
  const [first, last] = hoursOf(timeline);
  const hour = (frame, hours) => Date.parse(frame.start) + hours * 60 * MINUTE;
  const rangeOf = (frame) => [hour(frame, first), hour(frame, last)];
  const severalPeople = new Set(lanes.map((lane) => lane.person)).size > 1;

  const hourLabels = ([frame]) => {
    const step = Math.ceil((last - first) / 8);
    const shown = Array.from({ length: last - first }, (_, at) => at).filter((at) => at % step === 0);
    return h("div.track", {}, shown.map((at) => h("span.hour", { css: { left: percent(at / (last - first)) } }, clock(hour(frame, first + at)))));
  };
  const dayLabel = ({ work_date: date }) => {
    const worked = days.find((day) => day.work_date === date)?.active_minutes;
    const name = dayName(date, { weekday: "short", day: "numeric" });
    return h("a.day", { href: addressWith({ span: "day", date }) }, name, h("span.dim", {}, worked ? duration(worked) : "–"));
  };
  const track = (lane) => (frame) => {
    const range = rangeOf(frame);
    const isNow = range[0] <= now() && now() < range[1];
    const present = Math.floor(now() / MINUTE) * MINUTE;
    return h(
      "div.track",
      {},
      isNow && h("i.present", { css: { left: place([present, present], range).left } }),
      lane.blocks.filter(holds(frame)).map((block) => blockButton(lane, block, frame.work_date, range)),
      ["unattended", "running", "attended", "acts"].map((kind) => marks(`layer.${kind}`, lane[kind].filter(dayHas(frame)), range)),
    );
  };
  const laneRow = (lane) =>
    h(
      "div.lane",
      {},
      h(
        "div.label",
        {},
        h("a", { href: addressWith({ project: lane.project }), title: lane.project }, h("bdi", {}, lane.project)),
        h("span.dim", {}, `${severalPeople ? `${lane.person}: ` : ""}${duration(lane.active_minutes)} active`),
        h("span.dim", {}, `${duration(lane.attended_minutes)} attended`),
      ),
      h("div.tracks", {}, frames.map(track(lane))),
    );
  const isWeek = frames.length > 1;
  const corner = h("div.label.dim", {}, isWeek && `Each day ${times(rangeOf(frames[0]))}`);
  const key = (kind, text) => h("span", {}, h("span.sample", {}, h(`i.${kind}`)), text);
  const hasEstimates = lanes.some((lane) => lane.blocks.some((block) => block.sessions.some((each) => each.estimated)));
  return h(
    "section.card.chart",
    { css: { "--lines": isWeek ? 1 : last - first } },
    h("div.lane.axis", {}, corner, h("div.tracks", {}, isWeek ? frames.map(dayLabel) : hourLabels(frames))),
    lanes.map(laneRow),
    h(
      "div.legend",
      {},
      key("acts", "You: a prompt or an answer"),
      key("worked", "The agent working"),
      key("running", "A tool or the model running"),
      key("bridged", `A pause of up to ${setup.gap_minutes} min`),
      lanes.some((lane) => lane.unattended.length) && key("unattended", "Scheduled or scripted work"),
      hasEstimates && key("estimated", "Estimated, with no transcript"),
      key("attended", `Attended: within ${setup.attention_minutes} min of you`),
    ),
  );
}

export default function timeline({ app, keepDrawn }) {
  const [period, heading] = periodPicker(app.setup.today, ["day", "week"]);
  const { project, agent, person, machine } = params();
  const only = { project, agent, person, machine };
  const draw = async () => {
    const found = await call("reports/timeline", { from: period.from, to: period.to, ...only });
    const filtered = Object.values(only).some(Boolean) ? " that matches the filters" : "";
    const nothing = empty(`No work${filtered} in this ${period.span}`, app.health.syncing ? "Transcripts are still being read." : "The days with work are marked below.");
    return [notice(found.notice), found.lanes.length ? [measures(found), chart(found, app.setup)] : nothing];
  };
  const chips = Object.entries({ project, person, machine }).filter(([, value]) => value);
  const filters = h(
    "div.filters",
    {},
    select("Agent", "agent", [["", "All"], ...AGENTS]),
    chips.map(([name, value]) => h("a.button", { href: addressWith({ [name]: "" }), "aria-label": `Remove the filter ${value}` }, h("bdi", {}, value), "×")),
    h("span.dim.zone", {}, `Times are in ${app.setup.timezone}`),
  );
  return [heading, filters, keepDrawn(h("div"), draw), keepDrawn(h("section"), () => heatmap(app.setup, period, only))];
}
