// Views describe the page with `h`, and `render` changes only what differs from the last description.
// A node is kept for as long as its key is, and with it the focus, the scroll position and what was typed.
// Nothing is ever parsed as markup, so users' text can only be text.

/**
 * Any name that isn't listed is an attribute, and is left out if null or false.
 *
 * @typedef {{
 *   key?: string,
 *   css?: Record<string, string | number>,
 *   afterCreate?: (node: any) => void,
 *   afterRender?: (node: any) => void,
 *   [name: `on${string}`]: ((event: any) => unknown) | undefined,
 *   [name: string]: unknown,
 * }} Props
 */

/** @typedef {{ shape: string, props: Props, children: Content[] }} Description */
/** @typedef {Description | string | false | null | undefined | Content[]} Content */
/** @typedef {{ node: Node, props: Props }} Mounted */

const SVG_TAGS = new Set(["svg", "path"]);
const NOT_ATTRIBUTES = new Set(["key", "css", "afterCreate", "afterRender", "value", "checked"]);

/** @type {WeakMap<Element, Map<string, Mounted>>} */
const mountedChildren = new WeakMap();

/**
 * `h("a.button", { href }, "text")`. Give the items of a list a `key`; anything else goes by its position.
 *
 * @param {string} shape A tag, and its classes.
 * @param {Props} props
 * @param {Content[]} children
 * @returns {Description}
 */
export function h(shape, props = {}, ...children) {
  return { shape, props, children };
}

/**
 * @param {Element} parent
 * @param {Content} content
 */
export function render(parent, content) {
  /** @type {(() => void)[]} */
  const hooks = [];
  updateChildren(parent, content, hooks);
  for (const hook of hooks) hook();
}

/**
 * @param {Element} parent
 * @param {Content} content
 * @param {(() => void)[]} hooks
 */
function updateChildren(parent, content, hooks) {
  const before = mountedChildren.get(parent) ?? new Map();
  /** @type {Map<string, Mounted>} */
  const after = new Map();
  for (const [key, child] of byKey(content, "", new Map())) {
    const mounted = before.get(key);
    after.set(
      key,
      typeof child === "string" ? updateText(mounted, child) : updateElement(mounted, child, hooks),
    );
  }
  for (const [key, { node }] of before) {
    if (!after.has(key)) remove(node);
  }
  arrange(parent, after.values());
  mountedChildren.set(parent, after);
}

/**
 * A position counts the children that are left out too, so that one which comes and goes moves no other.
 *
 * @param {Content} content
 * @param {string} position
 * @param {Map<string, Description | string>} found
 */
function byKey(content, position, found) {
  if (Array.isArray(content)) {
    for (const [index, each] of content.entries()) byKey(each, `${position}.${index}`, found);
  } else if (typeof content === "string") {
    found.set(position, content);
  } else if (content) {
    const { shape, props } = content;
    const key = `${shape} #${props.key}`;
    found.set(props.key === undefined || found.has(key) ? `${shape} ${position}` : key, content);
  }
  return found;
}

/**
 * @param {Mounted | undefined} mounted
 * @param {string} text
 * @returns {Mounted}
 */
function updateText(mounted, text) {
  if (!mounted) return { node: document.createTextNode(text), props: {} };
  if (mounted.node.nodeValue !== text) mounted.node.nodeValue = text;
  return mounted;
}

/**
 * @param {Mounted | undefined} mounted
 * @param {Description} description
 * @param {(() => void)[]} hooks
 * @returns {Mounted}
 */
function updateElement(mounted, { shape, props, children }, hooks) {
  const node = /** @type {HTMLElement} */ (mounted?.node ?? create(shape));
  const before = mounted?.props ?? {};
  updateAttributes(node, before, props);
  updateStyle(node, before.css ?? {}, props.css ?? {});
  updateChildren(node, children, hooks);
  updateControl(node, before, props);
  const { afterCreate, afterRender } = props;
  if (afterCreate && !mounted) hooks.push(() => afterCreate(node));
  if (afterRender) hooks.push(() => afterRender(node));
  return { node, props };
}

/** @param {string} shape */
function create(shape) {
  const [tag, ...classes] = shape.split(".");
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  return node;
}

/**
 * @param {Element} node
 * @param {Props} before
 * @param {Props} after
 */
function updateAttributes(node, before, after) {
  for (const name of Object.keys({ ...before, ...after })) {
    const value = after[name];
    if (value === before[name] || NOT_ATTRIBUTES.has(name)) continue;
    if (name.startsWith("on")) Reflect.set(node, name, value ?? null);
    else if (value === undefined || value === null || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : String(value));
  }
}

/**
 * Through the style object, since the content security policy allows no `style` attribute.
 *
 * @param {HTMLElement} node
 * @param {NonNullable<Props["css"]>} before
 * @param {NonNullable<Props["css"]>} after
 */
function updateStyle(node, before, after) {
  for (const name of Object.keys({ ...before, ...after })) {
    if (after[name] !== before[name]) node.style.setProperty(name, String(after[name] ?? ""));
  }
}

/**
 * A field keeps what the user has typed until its described value changes.
 *
 * @param {Element} node
 * @param {Props} before
 * @param {Props} after
 */
function updateControl(node, before, after) {
  if ("checked" in after) Reflect.set(node, "checked", after.checked);
  const mayChange = after.value !== before.value || node instanceof HTMLSelectElement;
  if (mayChange && Reflect.get(node, "value") !== after.value) Reflect.set(node, "value", after.value ?? "");
}

/** @param {Node} node */
function remove(node) {
  if (node instanceof HTMLDialogElement) {
    // Closing it hands the focus back to where it was before.
    node.onclose = null;
    node.close();
  }
  node.parentNode?.removeChild(node);
}

/**
 * A node that is moved loses the focus, so the others move around the one that has it.
 *
 * @param {Element} parent
 * @param {Iterable<Mounted>} children
 */
function arrange(parent, children) {
  let next = parent.firstChild;
  for (const { node } of children) {
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}
