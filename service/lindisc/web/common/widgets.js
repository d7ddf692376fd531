// The small parts that every view is made of.

import { fill, h, newId } from "./dom.js";
import { count } from "./format.js";

export const button = (text, onclick, kind = "plain") => h(`button.${kind}`, { type: "button", onclick }, text);
export const row = (...children) => h("div.row", {}, children);
export const hint = (...text) => h("p.hint", {}, text);
export const chip = (text, kind = "plain") => h(`span.chip.${kind}`, {}, text);
export const busy = (text) => h("p.busy", { role: "status" }, text);
export const empty = (...children) => h("div.empty", {}, children);
export const link = (href, ...text) => h("a", { href }, text);
/** A user's name for something. It is isolated, so that right-to-left text cannot reorder its surroundings. */
export const named = (value) => h("bdi.name", { title: String(value) }, String(value));

export function heading(title, details, ...actions) {
  return h("header.heading", {}, h("div", {}, h("h1", {}, title), h("div.details", {}, details)), row(actions));
}

export function card(title, ...children) {
  const id = newId();
  return h("section.card", { "aria-labelledby": id }, h("h2", { id }, title), children);
}

export function field(label, control, description) {
  control.id = newId();
  const help = description && h("p.hint", { id: newId() }, description);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div.field", {}, h("label", { htmlFor: control.id }, label), control, help);
}

/** `choices` are pairs of a value and its text. */
export function select(choices, properties = {}) {
  return h(
    "select",
    properties,
    choices.map(([value, text]) => h("option", { value }, text)),
  );
}

export function form(onsubmit, ...children) {
  const submit = (event) => {
    event.preventDefault();
    onsubmit(event);
  };
  return h("form", { onsubmit: submit }, children);
}

export function meter(share, colourName = "--accent") {
  return h("span.meter", { style: { "--share": share, "--colour": `var(${colourName})` } });
}

/** A title that starts with `#` heads a column of numbers. Rows are lists of cells. */
export function table(titles, rows) {
  const kind = (index) => (titles[index].startsWith?.("#") ? "number" : "text");
  const head = titles.map((title, index) =>
    h(`th.${kind(index)}`, {}, kind(index) === "number" ? title.slice(1) : title),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell, index) => h(`td.${kind(index)}`, {}, cell)),
    ),
  );
  return h("div.scroll", {}, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
}

/** Text of the API, in which backticks mark code. */
export const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

export function warnings(cautions) {
  const items = cautions.map(({ message }) => h("li", {}, message));
  return items.length > 0 && h("div.notice.warning", {}, h("ul", { "aria-label": "Warnings" }, items));
}

function placeText({ row: line, column, message }) {
  const place = [line && `row ${count(line)}`, column && `column “${column}”`].filter(Boolean).join(", ");
  return place ? `${place}: ${message}` : message;
}

/** An error, with the places that its message does not name already. `remedies` are buttons. */
export function failure(error, remedies = []) {
  const places = (error.places ?? []).filter(({ message }) => !error.message.includes(message));
  return h(
    "div.notice.error",
    { role: "alert" },
    h("p", {}, error.message),
    places.length > 0 &&
      h(
        "ul",
        {},
        places.map((place) => h("li", {}, placeText(place))),
      ),
    remedies.length > 0 && row(remedies),
  );
}

/** A place for what an action has to say. `run` shows its error there, and ignores a second press meanwhile. */
export function outcome(remediesOf = () => []) {
  const element = h("div.outcome");
  let running = false;
  element.run = async (action, busyText) => {
    if (running) return;
    running = true;
    fill(element, busyText && busy(busyText));
    try {
      await action();
      fill(element);
    } catch (error) {
      fill(element, error.name !== "AbortError" && failure(error, remediesOf(error)));
      element.scrollIntoView({ block: "nearest" });
    } finally {
      running = false;
    }
  };
  return element;
}

/** Resolves to whether the dialog was accepted. */
export function dialog(title, content, acceptText, kind) {
  const id = newId();
  const buttons = row(
    button("Cancel", () => element.close()),
    h(`button.${kind}`, {}, acceptText),
  );
  const body = form(() => element.close("accepted"), h("h2", { id }, title), content, buttons);
  const element = document.body.appendChild(h("dialog", { "aria-labelledby": id }, body));
  element.showModal();
  return new Promise((resolve) => {
    element.onclose = () => {
      element.remove();
      resolve(element.returnValue === "accepted");
    };
  });
}

export function deleteButton(text, question, consequence, action) {
  const ask = async () => (await dialog(question, h("p", {}, consequence), text, "danger")) && action();
  return button(text, ask);
}

export function fileButton(text, onfile, kind) {
  const input = h("input", { type: "file", hidden: true });
  input.onchange = () => {
    const [file] = input.files;
    input.value = "";
    if (file) onfile(file);
  };
  return [button(text, () => input.click(), kind), input];
}
