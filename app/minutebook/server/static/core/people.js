// Whose time the page shows. Where one person works alone, it names nobody.

import { params } from "./address.js";
import { isMember, setup } from "./server.js";

/** What live state leaves out. */
const DEFAULT_PERSON = "me";

export const isTeam = () => setup.people.length > 0;

/** A member's name is at the top of the page, and all that they see is theirs. */
export const namesPeople = () => isTeam() && !isMember();

/** @param {string | undefined} person */
export const isYou = (person = DEFAULT_PERSON) => !namesPeople() || person === setup.person;

/**
 * A row's person, where rows need one.
 *
 * @param {string | null | undefined} person
 */
export const personOfRow = (person = DEFAULT_PERSON) => namesPeople() && person;

/** Whose time the view's figures add up. */
export function whoseTime() {
  const { people } = setup;
  const person = params().person || (people.length === 1 ? people[0] : "");
  if (isYou(person)) return "You";
  return person || "Everyone";
}
