// The paged catalog.

import { call, workspacePath } from "./api.js";
import { addressWith, go, params, select, tabs } from "./controls.js";
import { code, dialog, empty, fill, h, icon, toast } from "./dom.js";
import { Feed } from "./feed.js";
import { AGENTS, sessionName } from "./format.js";
import { sessionRow } from "./rows.js";

const COLORS = ["blue", "green", "purple", "orange", "red", "yellow"];
const field = (label, input) => h("label.field", {}, h("span", {}, label), input);
const change = (row, what, body) => call(workspacePath(row.workspaceCwd, `session/${row.sessionId}/${what}`), { method: "PATCH", body });

export default function sessions({ app, signal, keepDrawn }) {
  const { workspace, agent, group, archive = "" } = params();
  const list = h("div");
  let groups = [];

  const loadGroups = async () => ({ groups } = await call(workspacePath(workspace, "session-groups")));
  const act = (action) => () => action().then(() => feed.reload(), (failure) => toast(failure.message));

  function edit(row) {
    const own = groups.filter((each) => each.workspaceCwd === row.workspaceCwd);
    const before = own.find((each) => each.id === row.groupId)?.name ?? "";
    const content = [
      field("Name", h("input", { name: "name", value: row.displayName, maxlength: 256, autocomplete: "off" })),
      field("Group, new or existing", h("input", { name: "group", value: before, list: "groups", maxlength: 64, autocomplete: "off" })),
      h("datalist", { id: "groups" }, own.map((each) => h("option", { value: each.name }))),
    ];
    dialog("Edit session", content, async (form) => {
      const name = form.group.trim();
      if (form.name !== (row.displayName ?? "")) await change(row, "metadata", { displayName: form.name });
      if (name !== before) {
        let chosen = own.find((each) => each.name.toLowerCase() === name.toLowerCase());
        if (name && !chosen) {
          const body = { name, color: COLORS[groups.length % COLORS.length] };
          chosen = (await call(workspacePath(row.workspaceCwd, "session-groups"), { method: "POST", body })).group;
        }
        await change(row, "organization", { groupId: chosen?.id ?? null, color: null });
      }
      await Promise.all([feed.reload(), drawFilters().then((nodes) => fill(filters, nodes))]);
    });
  }

  function actions(row) {
    const button = (name, label, onclick, more) => {
      const about = `${label} ${sessionName(row.displayName, row.sessionId)}`;
      return h("button.quiet", { title: label, "aria-label": about, "data-key": name + row.sessionId, onclick, ...more }, icon(name));
    };
    const shelve = (action) => act(() => call(`sessions/${action}`, { method: "POST", body: { sessionIds: [row.sessionId] } }));
    return [
      button("pin", "Pin", act(() => change(row, "organization", { isPinned: !row.isPinned })), { "aria-pressed": String(row.isPinned) }),
      button("edit", "Edit", () => edit(row)),
      archive ? button("restore", "Unarchive", shelve("unarchive")) : button("archive", "Archive", shelve("archive")),
    ];
  }

  function draw() {
    if (feed.failure?.status || (feed.failure && !feed.rows)) return fill(list, empty("This couldn't be loaded", feed.failure.message));
    if (!feed.rows) return;
    const machine = new Set(feed.rows.map((row) => row.machine)).size > 1;
    const item = (row) => {
      const own = groups.find((each) => each.id === row.groupId);
      const tag = own && h("bdi.tag.group", { css: { "--color": own.color } }, own.name);
      return sessionRow(row, { tag, machine, actions: app.setup.can_write && actions(row) });
    };
    const nothing =
      workspace || agent || group || archive
        ? empty("No session matches", "Try other filters.")
        : empty("No sessions yet", "They appear once an agent has worked. ", code("minutebook doctor"), " shows where Minutebook looks.");
    fill(
      list,
      feed.rows.length ? h("ul.card.list", {}, feed.rows.map(item)) : nothing,
      feed.hasMore && h("button.more", { onclick: () => feed.more(), "data-key": "more" }, "Show more"),
    );
  }

  async function drawFilters() {
    const [{ workspaces }] = await Promise.all([call("capabilities"), loadGroups().catch(() => {})]);
    const chosen = groups.find((each) => each.id === group);
    const remove = () =>
      call(workspacePath(chosen.workspaceCwd, `session-groups/${group}`), { method: "DELETE" }).then(
        () => go(addressWith({ group: "" })),
        (failure) => toast(failure.message),
      );
    draw();
    return [
      select("Workspace", "workspace", [["", "All"], ...workspaces.map((each) => [each.cwd, each.cwd]).sort()]),
      select("Agent", "agent", [["", "All"], ...AGENTS]),
      select("Group", "group", [["", "All"], ["pinned", "Pinned"], ["ungrouped", "Ungrouped"], ...groups.map((each) => [each.id, each.name])]),
      chosen && app.setup.can_write && h("button", { onclick: remove }, "Dissolve this group"),
    ];
  }

  const query = { view: "organized", size: 30, agent, group, archiveState: archive && "archived" };
  const feed = new Feed({ live: app.live, signal, path: workspacePath(workspace, "sessions"), query, onChange: draw });
  const filters = keepDrawn(h("div.filters"), drawFilters);
  return [h("div.heading", {}, h("h1", {}, "Sessions"), tabs("archive", archive, [["", "Active"], ["true", "Archived"]])), filters, list];
}
