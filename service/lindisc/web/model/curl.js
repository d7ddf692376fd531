// The call that scores the record in the form, ready to paste into a shell.

import { fill, h } from "../common/dom.js";
import { currentKey } from "../common/key.js";
import { button, card, hint } from "../common/widgets.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const escaped = (text) =>
  text
    .split("")
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .join("");

function command(request) {
  // As JSON escapes, quotes cannot end the shell's string, and invisible characters cannot act on a terminal.
  const body = JSON.stringify(request, null, 1)
    .replace(/\n */g, " ")
    .replace(/['\p{C}\p{Zl}\p{Zp}]/gu, escaped);
  const lines = [
    `curl ${quoted(new URL("predict", location.href).href)}`,
    currentKey() && '-H "Authorization: Bearer $LINDISC_API_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${quoted(body)}`,
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}

/** `update` changes fields of the request. */
export function curlCard(model) {
  const request = { model: model.id, records: [], probabilities: true };
  const [text, said] = [h("pre", { tabIndex: 0 }), h("span.hint", { role: "status" })];

  async function copy() {
    try {
      await navigator.clipboard.writeText(text.textContent);
      fill(said, "Copied");
    } catch {
      // Browsers give the clipboard only to pages on HTTPS or on this machine.
      getSelection().selectAllChildren(text);
      fill(said, "Selected: copy it with the keyboard");
    }
  }

  const corner = h("div.corner.row", {}, said, button("Copy", copy, "quiet"));
  const element = card("Call it", corner, hint("This scores the record above."), text);
  element.update = (fields) => {
    fill(text, command(Object.assign(request, fields)));
    fill(said);
  };
  return element;
}
