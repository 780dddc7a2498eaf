// How much of each subscription is used, as the agents themselves last reported.

import { h } from "../core/dom.js";
import { agentName, ago, counted, dateAndTime, duration, minutesBetween, now } from "../core/format.js";
import { personOfRow } from "../core/people.js";
import { facts, itemText, section } from "./elements.js";

/** @import { Limit } from "../core/types.js" */

const DAY = 1440;

/** @param {Limit[]} limits */
export function limitsSection(limits) {
  const inForce = limits.filter((limit) => Date.parse(limit.resets_at) > now());
  return inForce.length > 0 && section("Limits", h("ul.card", {}, inForce.map(item)));
}

/** @param {Limit} limit */
function item({ person, agent, window_minutes: minutes, used_percent: used, resets_at, seen_at }) {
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
