// The frame around the views: the token, the connection, the title and the theme.

import { call } from "./api.js";
import { go, params } from "./controls.js";
import { code, empty, fill, h, icon, keepingFocus } from "./dom.js";
import { configure } from "./format.js";
import { isWaiting, Live } from "./live.js";
import now from "./now.js";
import sessions from "./sessions.js";
import timeline from "./timeline.js";
import timesheet from "./timesheet.js";

const VIEWS = new Map(Object.entries({ now, timeline, sessions, timesheet }));
const REFRESH_EVERY = 30_000;
const byId = (id) => document.getElementById(id);
const pause = (ms) => new Promise((wake) => setTimeout(wake, ms));

const live = new Live();
const app = { live, setup: null, health: null };
let leave = new AbortController();
let refreshers = [];
let asking = null;

function showView() {
  if (!app.setup || asking) return;
  const name = VIEWS.has(params().view) ? params().view : "now";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.view === name ? "page" : null;
  leave.abort();
  [leave, refreshers] = [new AbortController(), []];
  const { signal } = leave;
  /** Draw a report into a node now, and again whenever it may have changed. */
  const keepDrawn = (node, draw) => {
    const refresh = async () => {
      try {
        const content = await draw();
        if (!signal.aborted) fill(node, content);
      } catch (failure) {
        // Offline, what is there stays, under the banner.
        if (failure.status || !node.childNodes.length) fill(node, empty("This couldn't be loaded", failure.message));
      }
    };
    refreshers.push(refresh);
    refresh();
    return node;
  };
  keepingFocus(() => byId("view").replaceChildren(...VIEWS.get(name)({ app, signal, keepDrawn }).filter(Boolean)));
}

function showStatus(failure = live.failure) {
  const waiting = failure ? 0 : [...live.rows.values()].filter(isWaiting).length;
  document.title = `${waiting ? `(${waiting}) ` : ""}Minutebook${failure ? " (offline)" : ""}`;
  Object.assign(byId("waiting"), { hidden: !waiting, textContent: waiting });
  byId("demo").hidden = !app.health?.demo;
  document.body.classList.toggle("offline", !!failure);
  const syncing = app.health?.syncing && "Reading your transcripts. The figures are incomplete until this is done.";
  const text = failure ? `Offline. ${failure.message} What you see may be out of date. Trying again…` : syncing || "";
  if (byId("banner").textContent !== text) Object.assign(byId("banner"), { hidden: !text, textContent: text });
}

function askForToken() {
  const refused = !!localStorage.getItem("token");
  return new Promise((done) => {
    const input = h("input", { type: "password", required: true, pattern: " *[!-~]+ *", autocomplete: "current-password" });
    const onsubmit = (event) => {
      event.preventDefault();
      localStorage.setItem("token", input.value.trim());
      done();
    };
    leave.abort();
    byId("view").replaceChildren(
      h(
        "form.card.token",
        { onsubmit },
        h("h1", {}, "This server needs a token"),
        h("p", {}, "Enter its ", code("token"), ", or its ", code("read_token"), " to look without changing anything. This browser remembers it."),
        h("label.field", {}, h("span", {}, "Token"), input),
        h("p.problem", { role: "alert" }, refused && "That token was refused."),
        h("button.primary", {}, "Open"),
      ),
    );
    input.focus();
  });
}

async function connect() {
  app.health = await call("health");
  let needsToken = app.health.needs_token && !localStorage.getItem("token");
  for (let asked = false; ; asked = true) {
    if (needsToken) {
      showStatus(null);
      await (asking ??= askForToken());
      asking = null;
    }
    try {
      const today = app.setup?.today;
      app.setup = await call("dashboard/setup");
      configure(app.setup);
      if (asked || needsToken || today !== app.setup.today) showView();
      else refreshers.forEach((refresh) => refresh());
      return showStatus(null);
    } catch (failure) {
      if (failure.status !== 401) throw failure;
      needsToken = true;
    }
  }
}

let connecting = null;
const reconnect = () => (connecting ??= connect().catch(showStatus).finally(() => (connecting = null)));

live.addEventListener("failure", () => (live.failure.status === 401 ? reconnect() : showStatus()));
live.addEventListener("change", () => {
  if (document.body.classList.contains("offline") || app.health.syncing) reconnect();
  showStatus();
});
addEventListener("popstate", showView);
document.addEventListener("visibilitychange", () => document.hidden || reconnect());
document.addEventListener("click", (event) => {
  const address = event.target.closest("a")?.getAttribute("href");
  if (!address?.startsWith("?") || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  go(address);
});
byId("theme").append(icon("theme"));
byId("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.dataset.theme = isDark ? "light" : "dark"));
});

await reconnect();
while (!app.setup) await pause(2000).then(reconnect);
live.run();
setInterval(() => document.hidden || reconnect(), REFRESH_EVERY);
