// Everything is built from nodes and never from markup, so users' text can only be text.

/** `h("a.button", {href}, "text")`. Null and false are left out, `on…` listens, and `css` sets styles. */
export function h(shape, properties, ...children) {
  const [tag, ...classes] = shape.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "css") Object.entries(value).forEach((each) => node.style.setProperty(...each));
    else node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(3).filter((each) => each != null && each !== false && each !== "");

/** Replace a node's children if they differ, keeping the keyboard's place by `data-key`. */
export function fill(parent, ...children) {
  const nodes = present(children);
  if (nodes.length === parent.childNodes.length && nodes.every((node, at) => parent.childNodes[at].isEqualNode(node))) return;
  keepingFocus(() => parent.replaceChildren(...nodes));
}

export function keepingFocus(change) {
  const before = document.activeElement;
  change();
  const key = before?.isConnected ? null : before?.dataset.key;
  if (key) document.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

const ICONS = {
  back: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  pin: "M9 4h6l-1 6 4 4H6l4-4zM12 14v7",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  archive: "M4 5h16v4H4zM6 9v10h12V9M10 13h4",
  restore: "M4 5h16v4H4zM6 9v10h12V9M12 17v-5M10 14l2-2 2 2",
  theme: "M20 14A8 8 0 1 1 10 4a6.5 6.5 0 0 0 10 10z",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

export const empty = (title, ...text) => h("div.empty", {}, h("h2", {}, title), h("p", {}, text));
export const code = (text) => h("code", {}, text);
export const notice = (text) => text && h("p.notice", {}, text);
export const stat = (label, value, hint) => h("div.stat", {}, h("dt", {}, label), h("dd", {}, value), h("dd.hint", {}, hint));

let toastTimer;

export function toast(message) {
  const node = document.getElementById("toast");
  [node.textContent, node.hidden] = [message, false];
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (node.hidden = true), 5000);
}

/** A modal. With `submit`, it is a form that stays open, and says why, if that fails. */
export function dialog(title, content, submit) {
  const problem = h("p.problem", { role: "alert" });
  const save = async (event) => {
    event.preventDefault();
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      node.close();
    } catch (error) {
      problem.textContent = error.message;
    }
  };
  const buttons = h(
    "footer",
    {},
    h("button", { type: "button", onclick: () => node.close() }, submit ? "Cancel" : "Close"),
    submit && h("button.primary", {}, "Save"),
  );
  const form = h("form", { onsubmit: save }, h("h2", { id: "dialog-title" }, title), content, problem, buttons);
  const node = h("dialog", { "aria-labelledby": "dialog-title" }, form);
  const opener = document.activeElement?.dataset.key;
  node.addEventListener("close", () => {
    node.remove();
    if (opener) document.querySelector(`[data-key="${CSS.escape(opener)}"]`)?.focus();
  });
  document.body.append(node);
  node.showModal();
  return node;
}
