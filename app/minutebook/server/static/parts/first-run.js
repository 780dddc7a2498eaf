// What to say while the store has no work at all.

import { h } from "../core/dom.js";
import { server, setup } from "../core/server.js";
import { empty, prose } from "./messages.js";

export function firstRun() {
  if (server.health?.syncing) return empty("No sessions yet", "Your transcripts are still being read.");
  if (!setup.reads_transcripts) {
    const address = new URL(".", location.href).href.replace(/\/$/, "");
    // That is typed on another machine, where the server's own way to run it says nothing.
    const command = h("code", {}, `minutebook sync --to ${address} --watch`);
    const advice = [
      "On each machine with agents, run ",
      command,
      ". In a clone, put ",
      h("code", {}, "uv run"),
    ];
    const token = server.health?.needs_token && prose(" Set `MINUTEBOOK_TOKEN` to your token first.");
    return empty(
      "No sessions yet",
      "This server reads no transcripts itself. ",
      advice,
      " before it.",
      token,
    );
  }
  if (setup.has_found_transcripts) {
    const advice = "`minutebook sync --full` says what was left out, such as work that is past retention.";
    return empty(
      "No sessions yet",
      "Transcripts were found, but no work was kept from them. ",
      prose(advice),
    );
  }
  const folders = setup.agents.map((agent) => [
    h("dt", {}, agent.label),
    h(
      "dd",
      {},
      agent.folders.map((folder) => h("div", {}, h("code", {}, folder))),
    ),
  ]);
  const steps = [
    "Work with one of these agents, and it shows here by itself.",
    `If yours keeps its files elsewhere, name that folder in \`${setup.settings_file}\` and restart. ` +
      'For Claude Code, that is `[agents.claude]` and under it `folders = ["~/other"]`.',
    "To check what is found, run `minutebook doctor`.",
    "To look around with made-up data, stop this server and run `minutebook serve --demo`.",
  ];
  return h(
    "section.card.panel.first-run",
    {},
    h("h2", {}, "No transcripts were found"),
    h("p", {}, "Minutebook looked in:"),
    h("dl.details", {}, folders),
    h(
      "ul",
      {},
      steps.map((step) => h("li", {}, prose(step))),
    ),
  );
}
