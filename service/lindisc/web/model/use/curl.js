// The call that scores the record in the form, ready to paste into a shell.

import { copyable } from "../../common/copy.js";
import { currentKey } from "../../common/key.js";
import { card, hint } from "../../common/widgets.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const escaped = (text) =>
  text
    .split("")
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .join("");

function command(request) {
  // As JSON escapes, invisible characters cannot act on a terminal.
  const body = JSON.stringify(request, null, 2).replace(/(?!\n)[\p{C}\p{Zl}\p{Zp}]/gu, escaped);
  const lines = [
    `curl ${quoted(new URL("predict", location.href).href)}`,
    currentKey() && '-H "Authorization: Bearer $LINDISC_API_KEY"',
    // Unlike an argument, a here-document may have any length. Nothing in it is expanded, and no line of JSON ends it.
    "-H 'Content-Type: application/json' --data-binary @- <<'END'",
  ];
  return `${lines.filter(Boolean).join(" \\\n  ")}\n${body}\nEND\n`;
}

/** `update` changes fields of the request. */
export function curlCard(model) {
  const request = { model: model.id, probabilities: true };
  const { text, controls, show } = copyable();
  const element = card("Call it", controls, hint("This scores an average record, or the last one under Score."), text);
  element.update = (fields) => show(command(Object.assign(request, fields)));
  return element;
}
