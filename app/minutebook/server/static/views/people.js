// People, their machines and their tokens, for an admin.

import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted, dateAndTime } from "../core/format.js";
import { Resource } from "../core/resource.js";
import { refreshReports, setup } from "../core/server.js";
import { actionButton, copyable, heading } from "../parts/controls.js";
import { openForm } from "../parts/dialog.js";
import { buttonRow, facts, itemText, listItem, section } from "../parts/elements.js";
import { fieldset, hint, radios, textField, tickBox } from "../parts/fields.js";
import { empty, loaded, notice, prose } from "../parts/messages.js";

/** @import { PersonInfo, Token, View } from "../core/types.js" */
/** @typedef {Token & { token: string }} NewToken */

/** @type {[role: string, label: string, explanation: string][]} */
const ROLES = [
  ["member", "Member", "Syncs, sees and corrects their own time, and sees no money but their agents' cost."],
  ["admin", "Admin", "Sees everyone's time, and can change everything."],
  ["calendar", "Calendar", "Opens this person's calendar feed, and nothing else."],
  ["editor", "Editor", "Lets a WakaTime plugin post this person's heartbeats, and nothing else."],
];

/** @type {View} */
export function peopleView(signal) {
  /** @type {Resource<{ tokens: Token[] }>} */
  const stored = new Resource(signal, "tokens");
  /** @type {Resource<{ people: PersonInfo[] }>} */
  const known = new Resource(signal, "people");
  /** @type {NewToken | null} It is forgotten when the user leaves the view. */
  let justMade = null;

  function create() {
    const people = known.value?.people ?? [];
    // The first token is often for the one who has worked as `me` so far.
    const mayTakeOwnTime =
      stored.value?.tokens.every(({ role }) => role === "calendar") &&
      people.some((each) => each.name === "me" && each.has_work);
    const takesTime = "The time that is stored as “me” is theirs. Give it to this name.";
    openForm({
      title: "New token",
      content: ({ role = "member" }) => [
        textField("Person", "person", "", { required: true, offered: people.map((each) => each.name) }),
        hint("As timesheets name them. For someone who has synced before, use the same name."),
        fieldset("Role", radios("role", role, ROLES)),
        mayTakeOwnTime && role !== "calendar" && tickBox({ name: "takes_time" }, takesTime),
      ],
      action: "Create",
      async submit({ takes_time: takes, ...body }) {
        if (takes) await renamePerson("me", body.person);
        justMade = await call("tokens", { method: "POST", body });
        refreshReports();
      },
    });
  }

  return () => [
    heading("People", actionButton("New token", create)),
    !setup.has_token && notice("These tokens hold only once the server has `token` set."),
    peopleList(known.for().value?.people ?? []),
    loaded(stored.for(), ({ tokens }) => {
      if (!tokens.length)
        return empty("No tokens yet", "With a token of their own, each person sees only their time.");
      const inUse = tokens.filter((token) => !token.revoked_at);
      const revoked = tokens.filter((token) => token.revoked_at);
      return [
        justMade && inUse.some(({ id }) => id === justMade?.id) && handOver(justMade),
        inUse.length > 0 && section("Tokens", list(inUse)),
        revoked.length > 0 && section("Revoked", list(revoked)),
      ];
    }),
  ];
}

/** @param {NewToken} made */
function handOver({ id, person, role, token }) {
  const server = new URL(".", location.href).href;
  const settings = `url = "${server.replace(/\/$/, "")}"\ntoken = "${token}"\nuse_server = true`;
  const forEditor = [
    h("p", {}, "Put this in ~/.wakatime.cfg on their machines."),
    copyable("WakaTime's settings", `[settings]\napi_url = ${server}wakatime\napi_key = ${token}`),
  ];
  const forCalendar = [
    h("p", {}, "Subscribe to this address in a calendar."),
    copyable("The calendar's address", `${server}calendar.ics?token=${token}`),
  ];
  const forPerson = [
    copyable("The new token", token),
    h("p", {}, prose("It opens this page. On each of their machines, it goes in `config.toml`:")),
    h("pre", {}, settings),
    h(
      "p",
      {},
      "Then ",
      h("code", {}, "minutebook setup"),
      " asks which projects to share, and sends those here.",
    ),
  ];
  return h(
    "section.card.panel",
    { key: `new ${id}`, role: "status" },
    h("h2", {}, "Give this to ", h("bdi", {}, person), " now. It isn't shown again."),
    { calendar: forCalendar, editor: forEditor, member: forPerson, admin: forPerson }[role],
  );
}

/** @param {Token[]} tokens */
function list(tokens) {
  const byPerson = tokens.toSorted((one, other) => one.person.localeCompare(other.person));
  const items = byPerson.map((token) => item(token, tokens));
  return h("ul.card.list", {}, items);
}

/**
 * @param {Token} token
 * @param {Token[]} inUse
 */
function item(token, inUse) {
  const { id, person, revoked_at: revoked } = token;
  const about = facts([
    ROLES.find(([role]) => role === token.role)?.[1],
    `Token ${id}`,
    `Made ${dateAndTime(token.created_at)}`,
    revoked && `Revoked ${dateAndTime(revoked)}`,
  ]);
  const button = actionButton("Revoke", () => revoke(token, inUse), {
    "aria-label": `Revoke token ${id} of ${person}`,
  });
  const what = itemText(h("bdi", {}, person), about);
  return listItem(`token ${id}`, what, !revoked && buttonRow(button));
}

/**
 * @param {Token} token
 * @param {Token[]} inUse
 */
function revoke({ id, person, role }, inUse) {
  const others = inUse.filter((token) => token.person === person && token.id !== id);
  const mayBeOwn = role === "admin" && person === setup.person;
  openForm({
    title: `Revoke token ${id} of ${person}?`,
    content: [
      h("p", {}, "It stops working at once, and for good. Their time stays."),
      notice(mayBeOwn && "This is your own. If this browser uses it, you will need another to get back in."),
      others.length > 0 && tickBox({ name: "all" }, `Also their ${counted(others.length, "other token")}`),
    ],
    action: "Revoke",
    async submit({ all }) {
      // An admin's own goes last, so that it can still revoke the rest.
      const chosen = [...(all ? others : []), { id, role }].toSorted(
        (one, other) => Number(one.role === "admin") - Number(other.role === "admin"),
      );
      for (const token of chosen) await call(`tokens/${token.id}`, { method: "DELETE" });
      refreshReports();
    },
  });
}

/** @param {PersonInfo[]} people */
function peopleList(people) {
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
const renamePerson = (name, newName) =>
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
