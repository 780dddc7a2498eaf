import { h } from "../core/dom.js";
import { toast } from "./toast.js";

/**
 * Text in a field, with a button that copies it.
 *
 * @param {string} label
 * @param {string} value
 */
export function copyable(label, value) {
  /** @param {{ currentTarget: HTMLElement }} event */
  async function onclick({ currentTarget }) {
    const input = currentTarget.parentElement?.querySelector("input");
    try {
      await navigator.clipboard.writeText(value);
      toast("Copied.");
    } catch {
      // Browsers offer the clipboard only over HTTPS or on this machine.
      input?.focus();
      input?.select();
      toast("It is selected. Press Ctrl+C or ⌘C to copy it.");
    }
  }
  const input = h("input", { readonly: true, value, "aria-label": label });
  return h("div.buttons.copyable", {}, input, h("button", { onclick }, "Copy"));
}
