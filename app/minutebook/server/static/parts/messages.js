// What a view says in words: notices, and that it is loading, empty or has failed.

import { params, statementAddress } from "../core/address.js";
import { queryOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { mayOpen, setup } from "../core/server.js";
import { link } from "./elements.js";

/** @import { Failure } from "../core/api.js" */
/** @import { Content } from "../core/dom.js" */
/** @import { Check, Loadable } from "../core/types.js" */

/**
 * A message in which backticks mark code. A command is spelt as it must be typed on the server's machine.
 *
 * @param {string} text
 * @returns {Content}
 */
export function prose(text) {
  return text.split(/`([^`]+)`/).map((piece, index) => {
    const isCode = index % 2 === 1;
    return isCode
      ? h(
          "code",
          {},
          piece.replace(/^minutebook(?= )/, () => setup.command),
        )
      : piece;
  });
}

/** @param {string | null | undefined | false} text */
export const notice = (text) => text && h("p.notice", {}, prose(text));

/**
 * One list of things to look at: why a bill may be wrong, and then its notices. Each sentence is shown once.
 *
 * @param {{ checks: Check[], notices: string[] }} bill
 */
export function checksAndNotices({ checks, notices }) {
  const byMessage = new Map(checks.map((check) => [check.message, check]));
  const items = [...byMessage.values()].map(({ message, statement }) => {
    const opening =
      statement && mayOpen("statement") && link(statementAddress(statement), `Open statement ${statement}`);
    return h("li.doubt", {}, prose(message), opening ? [" ", opening, "."] : null);
  });
  if (!items.length && !notices.length) return null;
  const title = h("strong", {}, items.length ? "This bill may be wrong" : "Good to know");
  const list = h(
    "ul",
    {},
    items,
    notices.map((text) => h("li", {}, prose(text))),
  );
  return h(items.length ? "div.notice.doubts" : "div.notice.remarks", {}, title, list);
}

/** @type {(title: string, ...more: Content[]) => Content} */
export const empty = (title, ...more) => h("div.empty", {}, h("h2", {}, title), h("p", {}, more));

export function loading() {
  return h("div.card.panel.loading", { "aria-busy": "true" }, h("p", {}, "Loading…"), h("i"), h("i"), h("i"));
}

/** A link to the view with none of its filters. */
export const clearFilters = () => link(`?${queryOf({ view: params().view })}`, "Clear the filters");

/** @param {Failure} failure */
export const cannotOpen = (failure) =>
  h("div.empty", {}, h("h1", {}, "The dashboard can't open"), h("p", {}, prose(failure.message)));

/** @param {Failure} failure */
export function failed(failure) {
  const blamesAddress = [400, 404].includes(failure.status) || failure.code === "another_person";
  return empty("This couldn't be loaded", prose(failure.message), " ", blamesAddress && clearFilters());
}

/**
 * The last answer stays on the screen until the next one is there, and through a failed refresh.
 *
 * @template T
 * @param {Loadable<T>} source
 * @param {(value: T) => Content} draw
 * @param {(failure: Failure) => Content} drawFailure
 */
export function loaded({ value, failure, isCurrent }, draw, drawFailure = failed) {
  if (failure && (!isCurrent || failure.status === 404)) return drawFailure(failure);
  if (value === undefined) return loading();
  // That the server is away is in the banner already.
  const warning = failure?.status ? `This may be out of date. ${failure.message}` : null;
  return h("div.loaded", { "aria-busy": !isCurrent && "true" }, notice(warning), draw(value));
}
