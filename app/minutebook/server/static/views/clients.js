// The clients, and the projects that have none.

import { call } from "../core/api.js";
import { longDate } from "../core/days.js";
import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { money } from "../core/money.js";
import { whoseTime } from "../core/people.js";
import { Resource } from "../core/resource.js";
import { refreshReports, setup } from "../core/server.js";
import { budgetBar } from "../parts/breakdowns.js";
import {
  BASES,
  clientPath,
  editClient,
  editClientButton,
  needsAClient,
  projectButtons,
} from "../parts/client-form.js";
import { closePeriod } from "../parts/closing.js";
import { actionButton, heading } from "../parts/controls.js";
import { openForm } from "../parts/dialog.js";
import { buttonRow, facts, itemText, listItem, section } from "../parts/elements.js";
import { empty, loaded, notice } from "../parts/messages.js";

/** @import { Period } from "../core/days.js" */
/** @import { Budget, Client, Project, View } from "../core/types.js" */

/** @type {View} */
export function clientsView(signal) {
  /** @type {Resource<{ clients: Client[] }>} */
  const roster = new Resource(signal, "clients");
  /** @type {Resource<{ projects: Project[] }>} */
  const projects = new Resource(signal, "projects");

  /** @type {Resource<{ budgets: Budget[] }>} */
  const budgets = new Resource(signal, "reports/budgets");

  return () => {
    const budgetOf = (/** @type {Client} */ { name }) =>
      budgets.value?.budgets.find(({ client }) => client === name);
    budgets.for();
    const nobody = empty(
      "No client yet",
      "A client gathers projects, and has the terms that they are billed on.",
    );
    return [
      heading("Clients", setup.can_write && actionButton("New client", () => editClient({}))),
      loaded(roster.for(), ({ clients }) => {
        const items = clients.map((client) => clientItem(client, budgetOf(client)));
        return items.length ? h("ul.card.list", {}, items) : nobody;
      }),
      loaded(projects.for(), (found) => {
        const items = found.projects.filter(needsAClient).map(projectItem);
        return items.length > 0 && section("Projects with no client", h("ul.card", {}, items));
      }),
    ];
  };
}

/**
 * @param {Client} client
 * @param {Budget | undefined} budget
 */
function clientItem(client, budget) {
  const { name } = client;
  const rates = client.rates.map(({ rate, from, person }) =>
    [`${money(rate, client.currency)} an hour`, person && `for ${person}`, from && `from ${longDate(from)}`]
      .filter(Boolean)
      .join(" "),
  );
  const terms = facts([
    BASES.find(([basis]) => basis === client.basis)?.[1],
    client.round_to > 1 && `Rounded up to ${client.round_to} min`,
    ...rates,
    client.source === "config" && "From the settings",
    client.hides_config && "Takes over from the one in the settings",
  ]);
  // The timesheet offers it only where there are hours, and extra lines may stand alone.
  const month = /** @type {Period} */ ({ from: `${setup.today.slice(0, 7)}-01`, to: setup.today });
  const close = () => closePeriod(name, month, setup.today, false);
  const actions = buttonRow(
    editClientButton(name),
    client.currency &&
      actionButton("Close a statement", close, { "aria-label": `Close a statement for ${name}` }),
    client.source === "store" &&
      actionButton("Remove", () => remove(name), { "aria-label": `Remove ${name}` }),
  );
  const what = itemText(h("bdi", {}, name), terms, facts(client.projects), budgetBar(budget));
  return listItem(name, what, setup.can_write && actions);
}

/** @param {string} name */
function remove(name) {
  openForm({
    title: `Remove ${name}?`,
    content: h("p", {}, "Its projects then have no client. Its statements stay."),
    action: "Remove",
    submit: () => call(clientPath(name), { method: "DELETE" }).then(refreshReports),
  });
}

/** @param {Project} project */
function projectItem({ name, focus_minutes: own, agent_minutes: agents, problem }) {
  const actions = buttonRow(projectButtons(name));
  const time = facts([`${whoseTime()} ${duration(own)}`, `Agents ${duration(agents)}`]);
  const what = itemText(h("bdi", {}, name), time, notice(problem));
  return listItem(`project ${name}`, what, setup.can_write && actions);
}
