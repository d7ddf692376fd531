// A long list, a page at a time, so that thousands of columns cost no more than ten. Its place is in the address.

import { fill, h } from "./dom.js";
import { count, folded } from "./format.js";
import { button, empty } from "./widgets.js";

/** `render` turns a page of items into an element. An item is found by every word of its `textOf`. */
export function paged(view, { items, noun, size, render, textOf = ({ name }) => name, searchAbove = size }) {
  const [searchKey, startKey] = [`find-${noun}`, `from-${noun}`];
  const body = h("div.stack");
  const position = h("span.hint", { role: "status" });
  const label = `Find a ${noun}`;
  const search = h("input", { type: "search", placeholder: label, "aria-label": label });
  const [back, forward] = [-1, 1].map((step) => button(step < 0 ? "Previous" : "Next", () => turn(step), "quiet"));
  const pager = items.length > searchAbove && h("div.pager", {}, search, position, back, forward);
  const element = h("div.paged", {}, pager, body);
  let start = 0;
  if (pager) [search.value, start] = [view.recall(searchKey, ""), view.recall(startKey, 0)];

  element.matching = () => {
    const words = folded(search.value).match(/\S+/g);
    return words ? items.filter((item) => words.every((word) => folded(textOf(item)).includes(word))) : items;
  };
  element.refresh = () => {
    const found = element.matching();
    if (!found[start]) start = 0;
    const page = found.slice(start, start + size);
    fill(body, page.length ? render(page) : empty(`No ${noun} is found.`));
    fill(position, page.length > 0 && `${count(start + 1)}–${count(start + page.length)} of ${count(found.length)}`);
    // A disabled button would lose the keyboard's focus.
    back.ariaDisabled = start === 0;
    forward.ariaDisabled = start + size >= found.length;
  };
  element.showFrom = (first) => {
    start = first;
    view.remember({ [searchKey]: search.value, [startKey]: start || undefined });
    element.refresh();
  };

  function turn(step) {
    if ((step < 0 ? back : forward).ariaDisabled !== "true") element.showFrom(Math.max(0, start + step * size));
  }

  search.oninput = () => element.showFrom(0);
  element.refresh();
  return element;
}
