// Each person's own day: their focus, and the gaps in it, which a click fills.

import { h } from "../core/dom.js";
import { duration, minutesBetween, times } from "../core/format.js";
import { isYou } from "../core/people.js";
import { setup } from "../core/server.js";
import { addTime } from "./correction-forms.js";
import { marks, position } from "./marks.js";

/** @import { Frame, Lane, Stretch } from "../core/types.js" */
/** @import { Scale } from "./marks.js" */

const SHORTEST_GAP = 10;

/**
 * @param {Lane[]} lanes
 * @param {Frame & { scale: Scale }} day
 */
export function ownLanes(lanes, day) {
  const people = [...new Set(lanes.map((lane) => lane.person))].sort(
    (one, other) => Number(isYou(other)) - Number(isYou(one)) || one.localeCompare(other),
  );
  return people.map((person) => {
    const focus = joined(lanes.flatMap((lane) => (lane.person === person ? lane.focus : [])));
    const minutes = focus.reduce((sum, [start, end]) => sum + minutesBetween(start, end), 0);
    const name = h("bdi", {}, isYou(person) ? "You" : person);
    const gaps = gapsIn(focus).map((gap) => gapButton(gap, day, person));
    return h(
      "div.own-lane",
      { key: `own ${person}` },
      h("div.label", {}, name, h("span.dim", {}, duration(minutes))),
      h("div.own-track", {}, marks("focus", focus, day.scale), gaps),
    );
  });
}

/** @param {Stretch[]} stretches */
function joined(stretches) {
  /** @type {Stretch[]} */
  const found = [];
  for (const [start, end] of stretches.toSorted()) {
    const last = found.at(-1);
    if (!last || start > last[1]) found.push([start, end]);
    else if (end > last[1]) last[1] = end;
  }
  return found;
}

/** @param {Stretch[]} focus */
function gapsIn(focus) {
  /** @type {Stretch[]} */
  const gaps = focus.slice(1).map(([start], index) => [focus[index][1], start]);
  return gaps.filter(([start, end]) => minutesBetween(start, end) >= SHORTEST_GAP);
}

/**
 * @param {Stretch} gap
 * @param {Frame & { scale: Scale }} day
 * @param {string} person
 */
function gapButton(gap, day, person) {
  const about = `A gap of ${duration(minutesBetween(gap[0], gap[1]))}, ${times(gap)}`;
  const onclick = () => addTime({ date: day.work_date, person, stretch: gap });
  const css = position(gap, day.scale);
  const label = setup.can_write ? `${about}. Click to fill it` : about;
  return h(
    "button.gap",
    { key: gap[0], title: label, "aria-label": about, disabled: !setup.can_write, css, onclick },
    "+",
    h("span.on-narrow", {}, ` ${times(gap)}`),
  );
}
