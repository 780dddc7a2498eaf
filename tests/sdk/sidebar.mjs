// What an agent sidebar does, through the unmodified Qwen Code SDK. Run by test_sdk.py.
import assert from "node:assert/strict";
import { DaemonClient } from "@qwen-code/sdk";

const [baseUrl, token] = process.argv.slice(2);
const cwd = "/work/api";
const daemon = new DaemonClient({ baseUrl, token });
const workspace = daemon.workspaceByCwd(cwd);
const idsOf = (page) => page.sessions.map((row) => row.sessionId);

const first = await daemon.listWorkspaceSessionsPage(cwd, { pageSize: 2 });
const second = await workspace.listWorkspaceSessionsPage({ pageSize: 2, cursor: first.nextCursor });
assert.deepEqual([idsOf(first), idsOf(second), second.nextCursor], [["c", "b"], ["a"], undefined]);

const group = await daemon.createSessionGroup(cwd, { name: "Client work", color: "green" });
await daemon.updateSessionOrganization("a", { isPinned: true, groupId: group.id });
await workspace.updateSessionMetadata("a", { displayName: "Renamed" });
await workspace.archiveSessionsData(["b"]);
await daemon.deleteSessionsData(["c"]);
const [only, ...rest] = (await workspace.listWorkspaceSessionsPage({ view: "organized" })).sessions;
assert.deepEqual([only.displayName, only.isPinned, only.groupId, rest], ["Renamed", true, group.id, []]);

const sessionId = crypto.randomUUID();
const request = { workspaceCwd: cwd, sessionId, sourceType: "sidebar" };
const { clientId, attached } = await daemon.createOrAttachSession(request);
assert.equal(attached, false);
assert.equal((await daemon.heartbeat(sessionId, clientId)).clientId, clientId);
assert.deepEqual(idsOf(await workspace.listWorkspaceSessionsPage({ sourceType: "sidebar" })), [sessionId]);

await fetch(`${baseUrl}/session/${sessionId}/prompts/p1`, {
  method: "PUT",
  headers: { Authorization: `Bearer ${token}` },
  body: JSON.stringify({ state: "running" }),
});
assert.equal((await daemon.sessionStatus(sessionId)).hasActivePrompt, true);
assert.deepEqual(idsOf(await workspace.getSessionLiveState()), [sessionId]);

const heard = [];
for await (const event of daemon.subscribeEvents(sessionId, { lastEventId: 0 })) {
  heard.push(event.type);
  if (event.type === "replay_complete") await daemon.closeSession(sessionId, clientId);
}
assert.deepEqual(heard, ["replay_complete", "turn_complete", "session_closed"]);
await assert.rejects(daemon.sessionStatus(sessionId), { status: 404 });
console.log("done");
