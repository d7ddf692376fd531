// Building elements. Strings only ever become text nodes, so nothing that a user wrote is parsed as HTML.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("td.number", {title}, ...children)`. Children may be nested lists; false, null and "" are left out. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  // Children come first, so that a select has its options before it gets a value.
  element.append(...present(children));
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (name === "style") for (const rule of Object.entries(value)) element.style.setProperty(...rule);
    else if (name === "list" || name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

/** Like `h`, for the parts of a drawing. */
export function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  element.classList.add(...classes);
  element.append(...present(children));
  for (const attribute of Object.entries(attributes)) element.setAttribute(...attribute);
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

let count = 0;

export const newId = () => `element-${++count}`;
