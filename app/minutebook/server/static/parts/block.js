// One block's sessions and minutes. It is open while the address names it, so Back closes it.

import { addressWith, goBack, params } from "../core/address.js";
import { shortDay } from "../core/days.js";
import { h } from "../core/dom.js";
import { agentName, duration, times } from "../core/format.js";
import { namesPeople } from "../core/people.js";
import { setup } from "../core/server.js";
import { actionButton } from "./controls.js";
import { correctSessionButton, moveOrIgnore } from "./correction-forms.js";
import { dialog } from "./dialog.js";
import { facts } from "./elements.js";
import { marks, minutesWithin, scaleOf } from "./marks.js";
import { sessionLink } from "./session-row.js";

/** @import { Content } from "../core/dom.js" */
/** @import { Block, Lane, Part, Stretch, Timeline } from "../core/types.js" */

/** @type {(lane: Lane, block: Block) => string} */
export const blockId = (lane, block) => `${block.start} ${lane.person} ${lane.project}`;

/** @type {(lane: Lane, block: Block) => string} */
export function timesOf(lane, block) {
  const own = minutesWithin(lane.focus, [block.start, block.end]);
  const agents = block.sessions.reduce((sum, part) => sum + (part.estimated ? 0 : part.minutes), 0);
  return `${namesPeople() ? lane.person : "You"} ${duration(own)}, agents ${duration(agents)}`;
}

/** @param {Timeline} timeline */
export function openBlock({ lanes, frames }) {
  const id = params().block ?? "";
  const [start] = id.split(" ");
  const lane = lanes.find((each) => id === `${start} ${each.person} ${each.project}`);
  // A late sync may have moved its start since.
  const block = lane?.blocks.find((each) => each.start <= start && start < each.end);
  const frame = frames.findLast((each) => each.start <= start);
  if (!lane || !block || !frame) return null;

  /** @type {Stretch} */
  const whole = [block.start, block.end];
  const when = `${shortDay(frame.work_date)}, ${times(whole)}.`;
  const close = () => goBack(addressWith({ block: "" }));
  // Otherwise the browser would focus the first button, and scroll down to it.
  const title = h(
    "h2",
    { id: "block-title", tabindex: -1, autofocus: true },
    h("bdi", {}, lane.project),
    namesPeople() && [", ", h("bdi", {}, lane.person)],
  );
  const where = { date: frame.work_date, stretch: whole };
  const { project, person } = lane;
  const correctAll = () => moveOrIgnore(project, { project, person }, where);
  const offersEach = setup.can_write && block.sessions.length !== 1;
  const parts = block.sessions.map((part) =>
    partItem(part, whole, offersEach && correctSessionButton(part, where)),
  );
  const body = [
    h("p.dim", {}, `${when} ${timesOf(lane, block)}.`),
    h("p.dim", {}, kindsOfMinute(lane, whole)),
    h("ul.parts", {}, parts),
    h(
      "footer",
      {},
      setup.can_write && actionButton("Correct this block", correctAll),
      h("button", { onclick: closeOwnDialog }, "Close"),
    ),
  ];
  return dialog(title, body, { id: "block", key: id, onclose: close });
}

/** @param {{ target: HTMLElement }} event */
function closeOwnDialog({ target }) {
  target.closest("dialog")?.close();
}

/**
 * @param {Lane} lane
 * @param {Stretch} whole
 */
function kindsOfMinute(lane, whole) {
  const kinds = {
    "Prompts and answers": lane.acts,
    "Tool or model running": lane.running,
    "Scheduled or scripted": lane.unattended,
    Ignored: lane.ignored,
  };
  const present = Object.entries(kinds).filter(([, stretches]) => minutesWithin(stretches, whole));
  return present
    .map(([label, stretches]) => `${label}: ${duration(minutesWithin(stretches, whole))}.`)
    .join(" ");
}

/**
 * @param {Part} part
 * @param {Stretch} whole
 * @param {Content} button
 */
function partItem(part, whole, button) {
  const kind = part.estimated ? "estimated" : "worked";
  const minutes = h("span.dim", {}, `${part.estimated ? "Estimated" : "Agents"} ${duration(part.minutes)}`);
  const howMuch =
    part.ignored_minutes < part.minutes ? `${duration(part.ignored_minutes)} ignored` : "Ignored";
  const ignored = part.ignored_minutes > 0 && h("span.tag.plain", {}, howMuch);
  return h(
    "li",
    { key: part.session_id },
    h("div.name", {}, sessionLink(part.session_id, part.title), ignored, minutes, button),
    facts([agentName(part.agent), ...part.branches]),
    h("div.strip", {}, marks(kind, part.stretches, scaleOf(whole))),
    h(
      "p.minutes",
      {},
      part.stretches.map((stretch) => h("span", {}, times(stretch))),
    ),
  );
}
