// Headline figures.

import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { whoseTime } from "../core/people.js";
import { folded } from "./elements.js";

/** @import { Content } from "../core/dom.js" */
/** @import { DaysReport } from "../core/types.js" */

/** @type {(label: string, value: string, hint: string) => Content} */
export const stat = (label, value, hint) =>
  h("div.card.stat", {}, h("dt", {}, h("bdi", {}, label)), h("dd", {}, value), h("dd.hint", {}, hint));

/** @param {{ focus_minutes: number, agent_minutes: number }} totals */
export const youAndAgents = (totals) => [
  stat(whoseTime(), duration(totals.focus_minutes), "Near prompts and saves, or added"),
  stat("Agents", duration(totals.agent_minutes), "All agents added up"),
];

/** @param {DaysReport["days"][number]} day */
export const dayInWords = (day) =>
  `${whoseTime()} ${duration(day.focus_minutes)}, agents ${duration(day.agent_minutes)}`;

/**
 * Says why the parts add up to more than their total, if they do.
 *
 * @param {{ focus_minutes?: number | null }[]} parts
 * @param {{ focus_minutes?: number | null }} total
 */
export function tiesHint(parts, total) {
  const sum = parts.reduce((minutes, part) => minutes + (part.focus_minutes ?? 0), 0);
  const text = "A minute with prompts on two projects counts for each, and once in the total.";
  return Math.round(sum - (total.focus_minutes ?? 0)) > 0 && h("p.hint", {}, text);
}

/** @param {DaysReport} report */
export function measures({ totals, days }) {
  const estimated = totals.estimated_minutes;
  const inBlocks = estimated ? `${duration(estimated)} of it estimated` : "With short pauses";
  const peak = Math.max(0, ...days.map((day) => day.peak_concurrency));
  const first = h("dl.stats", {}, youAndAgents(totals));
  const others = h(
    "dl.stats",
    {},
    stat("Attended", duration(totals.attended_minutes), "Near a prompt"),
    stat("Active", duration(totals.active_minutes), "Minutes with work"),
    stat("Running", duration(totals.running_minutes), "Silent tools and models"),
    stat("In blocks", duration(totals.block_minutes), inBlocks),
    stat("Peak concurrency", String(peak), "Agents in one minute"),
  );
  return [first, folded("other-terms", "Other measures", others)];
}
