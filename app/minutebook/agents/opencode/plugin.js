// Tells Minutebook when this agent works and when it waits. It sends ids and the folder, and no text.
// `minutebook hooks install` writes this file, and `minutebook hooks uninstall` removes it.

import { spawnSync } from "node:child_process";

const COMMAND = "minutebook hook opencode";

/** Follows the sessions of one folder. */
function follower(directory) {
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

  return {
    meet(session) {
      if (session.parentID) parents.set(session.id, session.parentID);
    },
    start(id) {
      if (busy.has(id) || parents.has(id)) return;
      busy.add(id);
      tell("busy", id);
    },
    ask(name, id, request) {
      waiting.set(request, id);
      tell(name, id);
    },
    answer(id, request) {
      if (waiting.delete(request) && ![...waiting.values()].includes(id)) tell("answered", id);
    },
    end(name, id) {
      for (const [request, session] of waiting) if (session === id) waiting.delete(request);
      if (busy.delete(id)) tell(name, id);
    },
  };
}

/** Version 1 calls this. */
export async function Minutebook({ directory }) {
  const sessions = follower(directory);

  async function event({ event: { type, properties = {} } }) {
    const { sessionID: id, info, status, error } = properties;
    if (type === "session.created" || type === "session.updated") sessions.meet(info);
    else if (type === "permission.asked" || type === "question.asked") sessions.ask(type, id, properties.id);
    else if (properties.requestID) sessions.answer(id, properties.requestID);
    else if (type === "session.error") sessions.end(error?.name === "MessageAbortedError" ? "aborted" : "failed", id);
    else if (type === "session.status" && status.type === "idle") sessions.end("idle", id);
    else if (type === "session.status") sessions.start(id);
  }

  return { event };
}

/** Version 2 calls this, once for each folder. Each call hears of the other folders' sessions too. */
function setup(context) {
  const { directory } = context.location;
  const sessions = follower(directory);
  const steps = {
    "session.execution.started": (id) => sessions.start(id),
    "session.execution.succeeded": (id) => sessions.end("idle", id),
    "session.execution.failed": (id) => sessions.end("failed", id),
    "session.execution.interrupted": (id) => sessions.end("aborted", id),
    "permission.asked": (id, data) => sessions.ask("permission.asked", id, data.id),
    "permission.replied": (id, data) => sessions.answer(id, data.requestID),
    "form.created": (id, data) => sessions.ask("question.asked", id, data.form.id),
    "form.replied": (id, data) => sessions.answer(id, data.id),
    "form.cancelled": (id, data) => sessions.answer(id, data.id),
  };
  const stopping = new AbortController();

  async function listen() {
    for await (const { type, data } of context.event.subscribe({ signal: stopping.signal })) {
      if (!steps[type]) continue;
      const sessionID = data.sessionID ?? data.form?.sessionID;
      const session = await context.session.get({ sessionID }).catch(() => null);
      if (session?.location.directory !== directory) continue;
      sessions.meet(session);
      steps[type](sessionID, data);
    }
  }

  listen().catch(() => {});
  return () => stopping.abort();
}

export default { id: "minutebook", server: Minutebook, setup };
