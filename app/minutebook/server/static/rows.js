// A session as a list shows it.

import { h } from "./dom.js";
import { agentName, ago, duration, sessionName } from "./format.js";

function state(row) {
  if (row.isWaitingForPermission) return h("span.state.waiting", {}, "Needs permission");
  if (row.isWaitingForUserQuestion) return h("span.state.waiting", {}, "Has a question");
  return row.hasActivePrompt && h("span.state.running", {}, "Running");
}

export function sessionRow(row, { tag, actions, machine } = {}) {
  const at = row.updatedAt ?? row.createdAt;
  const facts = [row.project, row.branch, row.agent && agentName(row.agent), machine && row.machine, row.person !== "me" && row.person];
  return h(
    "li.session",
    { "data-id": row.sessionId },
    h(
      "div.what",
      {},
      h("div.name", {}, h("bdi", { title: row.sessionId }, sessionName(row.displayName, row.sessionId)), tag),
      h("div.facts", {}, facts.filter(Boolean).map((fact) => h("bdi", {}, fact))),
    ),
    h("div.how", {}, state(row)),
    h("div.when", {}, h("span", {}, `${duration(row.activeMinutes ?? 0)} worked`), at && h("time", { datetime: at }, ago(at))),
    actions && h("div.actions", {}, actions),
  );
}
