// Amounts come as decimal text, and are never turned into floating-point numbers.

import { duration } from "./format.js";

/** @import { Sum } from "./types.js" */

/** @param {string | null | undefined} currency */
function decimalsOf(currency) {
  if (!currency || !/^[a-z]{3}$/i.test(currency)) return 2;
  return new Intl.NumberFormat("en", { style: "currency", currency }).resolvedOptions().maximumFractionDigits;
}

/**
 * With its currency's decimals. A rate keeps any finer ones that it has.
 *
 * @param {string} amount
 * @param {string | null | undefined} currency
 * @param {boolean} useGrouping
 */
export function figure(amount, currency, useGrouping = true) {
  const digits = { minimumFractionDigits: decimalsOf(currency), maximumFractionDigits: 20, useGrouping };
  return new Intl.NumberFormat("en-GB", digits).format(/** @type {`${number}`} */ (amount));
}

/** @type {(amount: string, currency: string | null | undefined) => string} */
export const money = (amount, currency) => `${figure(amount, currency)} ${currency ?? ""}`.trim();

/** @param {Sum} sum */
export const amountsOf = (sum) =>
  Object.entries(sum.amounts).map(([currency, amount]) => money(amount, currency));

/** @param {Sum} sum */
export const timeAndMoney = (sum) => [duration(sum.billed_minutes), ...amountsOf(sum)].join(", ");
