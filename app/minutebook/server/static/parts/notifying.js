// The browser's notifications, for those who ask for them.

import { sessionAddress } from "../core/address.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { isTeam } from "../core/people.js";
import { redraw } from "../core/screen.js";
import { setup } from "../core/server.js";
import { toast } from "./toast.js";

/** @import { DueNotifications } from "../core/types.js" */

const REMEMBER_FOR = 30 * 86_400_000;

let isStarted = false;

const isOffered = () => isSecureContext && "Notification" in window;
const isOn = () =>
  isOffered() && Notification.permission === "granted" && Boolean(localStorage.getItem("notify"));

export function notifyButton() {
  return h("button", { onclick: toggle }, isOn() ? "Stop notifying" : "Notify me");
}

async function toggle() {
  if (isOn()) {
    localStorage.removeItem("notify");
  } else if (!isOffered()) {
    toast("This browser shows notifications only from localhost or over HTTPS, if at all.");
  } else if ((await Notification.requestPermission()) === "granted") {
    localStorage.setItem("notify", "on");
    toast("While a tab is open, you hear of waits that last, and of long work that ends.");
    keepNotifying();
  } else {
    toast("The browser doesn't allow notifications from this page. Its site settings can change that.");
  }
  redraw();
}

export function keepNotifying() {
  if (isStarted || !isOn()) return;
  isStarted = true;
  // One tab at a time has the lock, which also keeps the browser from freezing that tab.
  navigator.locks.request("notifying", async () => {
    const ticker = new Worker(tickerAddress());
    for (;;) {
      await new Promise((tick) => ticker.addEventListener("message", tick, { once: true }));
      const person = isTeam() && setup.person;
      // The banner tells of a server that is away.
      if (isOn()) await call("notifications", { query: { person }, seconds: 8 }).then(showNew, () => {});
    }
  });
}

/** The page's policy takes a script's address only from a policy of its own. */
function tickerAddress() {
  const address = new URL("../core/ticker.js", import.meta.url).href;
  const policies = /** @type {any} */ (window).trustedTypes;
  return policies?.createPolicy("ticker", { createScriptURL: () => address }).createScriptURL("") ?? address;
}

/** @param {DueNotifications} due */
function showNew({ notifications, now }) {
  /** @type {Map<string, number>} When each session was last spoken of. All before that is old news. */
  const toldAt = new Map(JSON.parse(localStorage.getItem("told") ?? "[]"));
  const news = notifications.filter(({ sessionId, at }) => Date.parse(at) > (toldAt.get(sessionId) ?? 0));
  if (!news.length) return;
  for (const { sessionId, at } of news) toldAt.set(sessionId, Math.max(Date.parse(at), Date.parse(now)));
  const recent = [...toldAt].filter(([, at]) => at > Date.parse(now) - REMEMBER_FOR);
  localStorage.setItem("told", JSON.stringify(recent));
  for (const { sessionId, headline, project, title } of news) {
    const shown = new Notification(headline, {
      body: title ? `${project}: ${title}` : project,
      icon: "static/icon.svg",
    });
    shown.onclick = () => {
      window.focus();
      location.assign(sessionAddress(sessionId));
    };
  }
}
