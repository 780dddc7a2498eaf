// Who has time on the server, when their machines last synced, and renaming them.

import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { dateAndTime } from "../core/format.js";
import { refreshReports } from "../core/server.js";
import { actionButton } from "./controls.js";
import { openForm } from "./dialog.js";
import { facts, itemText, listItem } from "./elements.js";
import { hint, textField } from "./fields.js";
import { notice } from "./messages.js";

/** @import { PersonInfo } from "../core/types.js" */

/** @param {PersonInfo[]} people */
export function peopleList(people) {
  const names = people.map(({ name }) => name);
  const items = people.map(({ name, machines }) => {
    const syncs = machines.map((each) => `${each.name} synced ${dateAndTime(each.last_sync_at)}`);
    const about = facts(syncs.length ? syncs : ["No machine has synced"]);
    const rename = actionButton("Rename", () => askToRename(name, names), { "aria-label": `Rename ${name}` });
    return listItem(`person ${name}`, itemText(h("bdi", {}, name), about), rename);
  });
  return items.length > 0 && h("ul.card.list", {}, items);
}

/** @type {(name: string, newName: string) => Promise<unknown>} */
export const renamePerson = (name, newName) =>
  call(`people/${encodeURIComponent(name)}`, { method: "PATCH", body: { name: newName } });

/**
 * @param {string} name
 * @param {string[]} everyone
 */
function askToRename(name, everyone) {
  const others = everyone.filter((other) => other !== name);
  let isAMerge = false;
  openForm({
    title: `Rename ${name}`,
    content(fields) {
      isAMerge = others.includes(fields.name?.trim());
      return [
        textField("New name", "name", "", { required: true, offered: others }),
        hint("Their time, rates and tokens go along, and so does what their machines send later."),
        notice(
          isAMerge &&
            `This merges the two for good, and revokes the tokens of ${name}. The rates and corrections of each then hold for both.`,
        ),
      ];
    },
    action: () => (isAMerge ? "Merge" : "Rename"),
    submit: (fields) => renamePerson(name, fields.name).then(refreshReports),
  });
}
