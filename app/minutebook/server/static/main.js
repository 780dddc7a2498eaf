// Chooses the view that the address names, and draws it in the frame.

import { params, startRouting } from "./core/address.js";
import { showOnScreen } from "./core/screen.js";
import { isOpen, mayOpen, server, stayConnected } from "./core/server.js";
import { closeForm } from "./parts/dialog.js";
import { frame, title } from "./parts/frame.js";
import { cannotOpen, loading } from "./parts/messages.js";
import { keepNotifying } from "./parts/notifying.js";
import { dismissToast } from "./parts/toast.js";
import { tokenForm } from "./parts/token.js";
import { clientsView } from "./views/clients.js";
import { correctionsView } from "./views/corrections.js";
import { nowView } from "./views/now.js";
import { peopleView } from "./views/people.js";
import { sessionView } from "./views/session.js";
import { sessionsView } from "./views/sessions.js";
import { statementView } from "./views/statement.js";
import { statementsView } from "./views/statements.js";
import { timelineView } from "./views/timeline.js";
import { timesheetView } from "./views/timesheet.js";
import { usageView } from "./views/usage.js";

/** @import { View } from "./core/types.js" */

const VIEWS = new Map([
  ["now", nowView],
  ["timeline", timelineView],
  ["sessions", sessionsView],
  ["session", sessionView],
  ["timesheet", timesheetView],
  ["usage", usageView],
  ["statements", statementsView],
  ["statement", statementView],
  ["clients", clientsView],
  ["corrections", correctionsView],
  ["people", peopleView],
]);

/** @type {{ name: string, token: string | null, draw: ReturnType<View>, leaving: AbortController } | null} */
let current = null;

function leaveView() {
  current?.leaving.abort();
  current = null;
}

/** @param {string} name */
function drawView(name) {
  // What one token has loaded must not stay in sight under another.
  const { token } = server;
  if (current?.token !== token) {
    closeForm();
    dismissToast();
  }
  if (current?.name !== name || current.token !== token) {
    leaveView();
    const leaving = new AbortController();
    const enter = VIEWS.get(name) ?? nowView;
    current = { name, token, draw: enter(leaving.signal), leaving };
  }
  return current.draw();
}

function drawPage() {
  document.title = title();
  const { view = "" } = params();
  const name = VIEWS.has(view) && mayOpen(view) ? view : "now";
  if (isOpen()) return frame(name, drawView(name));
  leaveView();
  if (server.asksForToken) return frame(name, tokenForm());
  return frame(name, server.failure?.status ? cannotOpen(server.failure) : loading());
}

startRouting();
showOnScreen(drawPage);
stayConnected();
keepNotifying();
