// Tells Minutebook when OpenCode works and when it waits. It sends ids and the folder, and no text.
// `minutebook hooks install` writes this file, and `minutebook hooks uninstall` removes it.

import { spawnSync } from "node:child_process";

const COMMAND = "minutebook hook opencode";

export const Minutebook = async ({ directory }) => {
  const parents = new Map();
  const busy = new Set();
  // By request: a session may ask for several things at once.
  const waiting = new Map();

  const rootOf = (id) => (parents.has(id) ? rootOf(parents.get(id)) : id);

  function tell(name, id) {
    const payload = { hook_event_name: name, session_id: rootOf(id), cwd: directory };
    if (parents.has(id)) payload.agent_id = id;
    const stdio = ["pipe", "ignore", "ignore"];
    spawnSync(COMMAND, { shell: true, input: JSON.stringify(payload), stdio, timeout: 5000 });
  }

  function end(name, id) {
    for (const [request, session] of waiting) if (session === id) waiting.delete(request);
    if (busy.delete(id)) tell(name, id);
  }

  async function event({ event: { type, properties = {} } }) {
    const { sessionID: id, info, status, error } = properties;
    if (type === "session.created" || type === "session.updated") {
      if (info.parentID) parents.set(info.id, info.parentID);
    } else if (type === "permission.asked" || type === "question.asked") {
      waiting.set(properties.id, id);
      tell(type, id);
    } else if (waiting.delete(properties.requestID)) {
      if (![...waiting.values()].includes(id)) tell("answered", id);
    } else if (type === "session.error") {
      end(error?.name === "MessageAbortedError" ? "aborted" : "failed", id);
    } else if (type === "session.status" && status.type === "idle") {
      end("idle", id);
    } else if (type === "session.status" && !busy.has(id) && !parents.has(id)) {
      busy.add(id);
      tell("busy", id);
    }
  }

  return { event };
};
