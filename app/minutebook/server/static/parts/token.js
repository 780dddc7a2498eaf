// Asking for the token, changing it and forgetting it.

import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { isTeam } from "../core/people.js";
import { server, setup, useToken } from "../core/server.js";
import { actionButton } from "./controls.js";
import { closeForm, openForm } from "./dialog.js";
import { inputField } from "./fields.js";
import { icon } from "./icons.js";
import { prose } from "./messages.js";

function tokenField() {
  return inputField("Token", {
    name: "token",
    type: "password",
    autocomplete: "current-password",
    required: true,
    // A header can hold only printable ASCII.
    pattern: " *[!-~]+ *",
    afterCreate: (node) => node.focus(),
  });
}

export function tokenForm() {
  /** @param {SubmitEvent & { target: HTMLFormElement }} event */
  function onsubmit(event) {
    event.preventDefault();
    useToken(String(new FormData(event.target).get("token")).trim());
  }
  /** @param {HTMLElement} node */
  const afterCreate = (node) => requestAnimationFrame(() => node.querySelector("input")?.focus());
  const isRefused = localStorage.getItem("token") && !server.failure;
  const help =
    "Enter your own token, the server's `token`, or its `read_token` to look without changing anything.";
  return h(
    "form.card.panel.token",
    { onsubmit, afterCreate },
    h("h1", {}, "This server needs a token"),
    h("p", {}, prose(help), " This browser remembers it."),
    tokenField(),
    h("p.problem", { role: "alert" }, isRefused ? prose(`That token was refused. ${server.refusal}`) : null),
    h("button.primary", {}, "Open"),
  );
}

export function tokenButton() {
  if (!server.health?.needs_token) return null;
  const label = "Change or forget the token";
  return [
    !setup.can_write && h("span.tag", { title: "The read token changes nothing" }, "Read-only"),
    setup.role === "member" && h("bdi.tag", { title: "You see only your own time" }, setup.person),
    setup.role === "admin" && isTeam() && h("bdi.tag", { title: "Where the page says “You”" }, setup.person),
    h("button.quiet", { onclick: changeToken, title: label, "aria-label": label }, icon("key")),
  ];
}

function changeToken() {
  const state = {
    admin: "This browser has an admin's token, which can change everything.",
    member: "This browser has your own token, which shows and changes only your time.",
    calendar: "This browser has a calendar's token, which opens only its feed.",
    editor: "This browser has an editor's key, which only posts heartbeats.",
    reader: "This browser has the `read_token`. To change anything, enter another token.",
  }[setup.role];
  function forget() {
    closeForm();
    useToken(null);
  }
  openForm({
    title: "Change the token",
    content: [h("p", {}, prose(state)), tokenField(), h("p", {}, actionButton("Forget the token", forget))],
    async submit(fields) {
      const token = fields.token.trim();
      // A wrong one must not replace one that works.
      await call("dashboard/setup", { token });
      await useToken(token);
    },
  });
}
