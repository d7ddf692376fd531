// A long list, a page at a time, so that thousands of columns cost no more than ten.

import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { button, empty } from "./widgets.js";

/** `render` turns a page of items into an element. Items have a `name`, by which they can be found. */
export function paged(items, size, noun, render) {
  const body = h("div");
  const position = h("span.hint", { role: "status" });
  const search = h("input", { type: "search", placeholder: `Find a ${noun}`, "aria-label": `Find a ${noun}` });
  const [back, forward] = [-1, 1].map((step) => button(step < 0 ? "Previous" : "Next", () => turn(step), "quiet"));
  const element = h("div.paged", {}, items.length > size && h("div.pager", {}, search, position, back, forward), body);
  let start = 0;

  element.matching = () => items.filter(({ name }) => name.toLowerCase().includes(search.value.toLowerCase()));
  element.refresh = () => {
    const found = element.matching();
    const page = found.slice(start, start + size);
    fill(body, page.length ? render(page) : empty(`No ${noun} has that in its name.`));
    fill(position, page.length > 0 && `${count(start + 1)}–${count(start + page.length)} of ${count(found.length)}`);
    // A disabled button would lose the keyboard's focus.
    back.ariaDisabled = start === 0;
    forward.ariaDisabled = start + size >= found.length;
  };

  function turn(step) {
    if ((step < 0 ? back : forward).ariaDisabled === "true") return;
    start += step * size;
    element.refresh();
  }

  search.oninput = () => {
    start = 0;
    element.refresh();
  };
  element.refresh();
  return element;
}
