// Elements are only ever made here, and strings only ever become text nodes.

function fill(element, attributes, children) {
  if (attributes?.constructor !== Object) return fill(element, {}, [attributes, children]);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

const nodes = (children) => children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

/** Makes an element from "tag.class.class", optional attributes, and children. */
export function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = fill(document.createElement(tag), attributes, children);
  element.classList.add(...classes);
  return element;
}

export const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const show = (parent, ...children) => parent.replaceChildren(...nodes(children));

/** Is show, but keeps the elements that are there, and so focus and scrolling. */
export function update(parent, ...children) {
  patchChildren(parent, h("div", children));
}

// An element with a data-key stays with its own row when others come or go. The rest are matched in order.
function patchChildren(old, fresh) {
  const kindOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
  const spare = Map.groupBy([...old.childNodes], kindOf);
  const wanted = [...fresh.childNodes].map((node) => {
    const there = spare.get(kindOf(node))?.shift();
    if (there instanceof Element) patch(there, node);
    else if (there && there.data !== node.data) there.data = node.data;
    return there ?? node;
  });
  // Moving an element would take its focus, so those that go are removed first.
  for (const node of [...spare.values()].flat()) node.remove();
  wanted.forEach((node, i) => {
    if (old.childNodes[i] !== node) old.insertBefore(node, old.childNodes[i] ?? null);
  });
}

function patch(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  old.onclick = fresh.onclick;
  patchChildren(old, fresh);
}
