// The closing form's lines besides the hours. The server prices the write-down and the tokens.

import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { actionButton } from "./controls.js";
import { buttonRow, folded } from "./elements.js";
import { hint, inputField, sideBySide, textField } from "./fields.js";
import { notice } from "./messages.js";

/** @import { Content } from "../core/dom.js" */
/** @import { Statement } from "../core/types.js" */
/** @import { Fields } from "./dialog.js" */

// A comma before three digits could be either mark, so it isn't guessed at.
const AMOUNT = { pattern: " *-?\\d+(\\.\\d+|,\\d\\d?)? *", title: "A number such as 95.50 or -20" };
const FACTOR = { pattern: " *\\d+([.,]\\d+)? *", inputmode: "decimal" };

/** @param {string | undefined} text */
const withPoint = (text = "") => text.trim().replace(",", ".");

export class ExtraLines {
  #typed = 0;
  #writesDown = false;
  #passesTokens = false;

  /**
   * As a closing's body has them.
   *
   * @param {Fields} fields
   */
  entered(fields) {
    const extras = Array.from({ length: this.#typed }, (_, at) => ({
      text: fields[`extra text ${at}`] ?? "",
      amount: withPoint(fields[`extra amount ${at}`]),
    }));
    const tokens = {
      markup: withPoint(fields.markup) || "0",
      exchange_rate: withPoint(fields.exchange_rate) || null,
    };
    return {
      extras: extras.filter(({ text, amount }) => text.trim() && amount),
      write_down: this.#writesDown,
      tokens: this.#passesTokens ? tokens : null,
    };
  }

  /**
   * @param {Fields} fields
   * @param {Statement | undefined} previewed
   * @returns {Content}
   */
  draw(fields, previewed) {
    const over = previewed?.checks.reduce((sum, check) => sum + (check.minutes ?? 0), 0) ?? 0;
    const rows = Array.from({ length: this.#typed }, (_, at) => {
      const required = Boolean(fields[`extra text ${at}`] || fields[`extra amount ${at}`]);
      return sideBySide(
        textField("Text", `extra text ${at}`, "", { required, afterCreate: (node) => node.focus() }),
        inputField("Amount", { name: `extra amount ${at}`, required, ...AMOUNT }),
      );
    });
    const writeDownLabel = this.#writesDown
      ? "Take the write-down off"
      : `Write down ${duration(over)} over the budget`;
    const writeDown = button(writeDownLabel, () => {
      this.#writesDown = !this.#writesDown;
    });
    const tokens = button(this.#passesTokens ? "Take the tokens off" : "Pass the tokens on", () => {
      this.#passesTokens = !this.#passesTokens;
    });
    return [
      h("div.buttons.write-down", {}, (this.#writesDown || over > 0) && writeDown),
      folded(
        "extras",
        "Extra lines",
        h("div", {}, rows, this.#typed > 0 && hint("To take a line away, empty it.")),
        buttonRow(
          button("Add a line", () => {
            this.#typed += 1;
          }),
        ),
        hint("You can pass the agents' tokens on, at list prices."),
        tokenTerms(previewed?.currency),
        buttonRow(tokens),
        notice(
          !this.#passesTokens && (fields.markup || fields.exchange_rate) && "They aren't on the bill yet.",
        ),
      ),
    ];
  }
}

/** @type {(label: string, change: () => unknown) => Content} The preview follows it as it follows typing. */
const button = (label, change) =>
  actionButton(label, ({ target }) => {
    change();
    target?.dispatchEvent(new Event("input", { bubbles: true }));
  });

/** @param {string | null | undefined} currency */
function tokenTerms(currency) {
  return sideBySide(
    inputField("Markup in percent", { name: "markup", placeholder: "0", ...FACTOR }),
    currency !== "USD" &&
      inputField(`${currency ?? "Its currency"} for one USD`, { name: "exchange_rate", ...FACTOR }),
  );
}
