// The small parts that every view is made of.

import { h, newId } from "./dom.js";
import { shortened } from "./format.js";

export const button = (text, onclick, kind = "plain") => h(`button.${kind}`, { type: "button", onclick }, text);
export const row = (...children) => h("div.row", {}, children);
export const hint = (...text) => h("p.hint", {}, text);
export const chip = (text, kind = "plain") => h(`span.chip.${kind}`, {}, text);
export const busy = (text) => h("p.busy", { role: "status" }, text);
export const empty = (...children) => h("div.empty", {}, children);
export const link = (href, ...text) => h("a", { href }, text);
/** A user's name for something. It is isolated, so that right-to-left text cannot reorder its surroundings. */
export const named = (value) => h("bdi.name", { title: String(value) }, shortened(String(value), 80));
export const fold = (title, ...body) => h("details", {}, h("summary", {}, title), h("div.stack", {}, body));
export const corner = (...children) => h("div.corner", {}, children);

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

export function form(onsubmit, ...children) {
  const submit = (event) => {
    event.preventDefault();
    onsubmit(event);
  };
  return h("form", { onsubmit: submit }, children);
}

export const meter = (share) => h("span.meter", { style: { "--share": share } });

export function checkbox(text, checked, onchange) {
  const box = h("input", { type: "checkbox", checked, onchange: () => onchange(box.checked) });
  return h("label.check", {}, box, text);
}

/** `choices` are pairs of a value, which may be anything, and its text. */
export function select(choices, chosen, onchange, label) {
  const options = choices.map(([value, text]) => h("option", { selected: value === chosen }, shortened(`${text}`, 60)));
  const choose = ({ target }) => onchange(choices[target.selectedIndex][0]);
  return h("select", { "aria-label": label, onchange: choose }, options);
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
      cells.map((cell, index) => h(`td.${kind(index)}`, { "data-title": head[index].textContent }, cell)),
    ),
  );
  return h("div.scroll", {}, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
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

/** A place that takes a dropped file. */
export function dropZone(onfile, ...children) {
  const zone = h("div.drop", {}, children);
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = ({ dataTransfer: { files } }) => {
    zone.classList.remove("over");
    if (files.length) onfile(files[0]);
  };
  return zone;
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
