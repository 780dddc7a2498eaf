// What is around every view: the navigation, the state of the connection, and the tab's title.

import { params, viewAddress } from "../core/address.js";
import { h } from "../core/dom.js";
import { isWaiting, live } from "../core/live.js";
import { isYou, namesPeople } from "../core/people.js";
import { isOpen, mayOpen, server, setup } from "../core/server.js";
import { choicesOf, select } from "./controls.js";
import { shownForm, toastOutsideDialogs } from "./dialog.js";
import { icon } from "./icons.js";
import { prose } from "./messages.js";
import { tokenButton } from "./token.js";

/** @import { Content } from "../core/dom.js" */

const TABS = {
  now: "Now",
  timeline: "Timeline",
  sessions: "Sessions",
  timesheet: "Timesheet",
  usage: "Usage",
  people: "People",
};

/** The tabs within Timesheet. */
const BILLING_TABS = {
  timesheet: "Hours",
  statements: "Statements",
  clients: "Clients",
  corrections: "Corrections",
};

/** A view of one thing is under the tab of its list. */
const LIST_OF = new Map([
  ["session", "sessions"],
  ["statement", "statements"],
]);

/** The other views show what is everyone's, or one session. */
const BY_PERSON = ["now", "timeline", "sessions", "timesheet", "usage", "corrections"];

const failure = () => live.failure ?? server.failure;
const waitingCount = () =>
  live.failure ? 0 : [...live.rows.values()].filter((row) => isWaiting(row) && isYou(row.person)).length;

export function title() {
  const waiting = waitingCount();
  return [waiting > 0 && `(${waiting})`, "Minutebook", failure() && "(offline)"].filter(Boolean).join(" ");
}

/**
 * @param {string} view
 * @param {Content} content
 */
export function frame(view, content) {
  const status = statusText();
  const tab = LIST_OF.get(view) ?? view;
  const isBilling = tab in BILLING_TABS;
  const page = h("div", { key: view }, isBilling && isOpen() && billingTabs(tab), content);
  return [
    header(isBilling ? "timesheet" : tab, BY_PERSON.includes(view) && personMenu()),
    h("p.banner", { role: "status", hidden: !status }, prose(status)),
    h("main", { tabindex: -1, "data-offline": failure() !== null }, page),
    isOpen() && [shownForm(), toastOutsideDialogs()],
  ];
}

/** @param {string} chosen */
function billingTabs(chosen) {
  const { span, date } = params();
  const tabs = Object.entries(BILLING_TABS).filter(([view]) => mayOpen(view));
  const links = tabs.map(([view, label]) => {
    const href = viewAddress({ view, span, date });
    return h("a", { href, "aria-current": view === chosen && "page", "data-key": view }, label);
  });
  return h("div.tabs.billing-tabs", {}, links);
}

function personMenu() {
  if (!isOpen() || !(namesPeople() || params().person)) return null;
  const people = choicesOf(setup.people);
  return h("div.person-menu", {}, select("Person", "person", [["", "Everyone"], ...people]));
}

/**
 * @param {string} view
 * @param {Content} menu
 */
function header(view, menu) {
  const waiting = waitingCount();
  // Someone who works alone has no use for tokens.
  const showsPeople = mayOpen("people") && (setup.has_token || view === "people");
  const tabs = Object.entries(TABS).filter(([name]) => name !== "people" || showsPeople);
  const links = tabs.map(([name, label]) => {
    const count =
      name === "now" && waiting > 0 && h("span.count", { title: "Waiting for you" }, `${waiting}`);
    // Within the billing views, the way back keeps the month.
    const { span, date } = name === "timesheet" && view === name ? params() : { span: "", date: "" };
    return h(
      "a",
      { href: viewAddress({ view: name, span, date }), "aria-current": name === view && "page" },
      label,
      count,
    );
  });
  const theme = { onclick: switchTheme, "aria-label": "Switch between light and dark" };
  return h(
    "header.top",
    {},
    h("span.brand", {}, h("img", { src: "static/icon.svg", alt: "", width: 22, height: 22 }), "Minutebook"),
    server.health?.demo && h("span.tag", {}, "Demo data"),
    menu,
    h("nav", { "aria-label": "Views" }, links),
    h("div.tools", {}, isOpen() && tokenButton(), h("button.quiet", theme, icon("theme"))),
  );
}

function statusText() {
  const cause = failure();
  // The page itself then says why it can't open.
  if (cause?.status && !isOpen() && !server.asksForToken) return "";
  if (cause) return `Offline. ${cause.message} What you see may be out of date. Trying again…`;
  const syncError = server.health?.sync_error;
  if (syncError) return `Sync is failing, so recent work is missing. ${syncError} Trying again…`;
  const backupError = server.health?.backup_error;
  if (backupError) return `Backups are failing. ${backupError}`;
  return server.health?.syncing
    ? "Reading your transcripts. The figures are incomplete until this is done."
    : "";
}

function switchTheme() {
  const { style } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", style.colorScheme);
}
