// The key: asked for when the server wants one, and kept until the tab is closed.

import { dialog } from "./dialog.js";
import { h } from "./dom.js";
import { failure } from "./messages.js";
import { field } from "./widgets.js";

const STORED = "lindisc-key";
let forgetButton;
let asking = null;

export const currentKey = () => sessionStorage.getItem(STORED);

function keep(key) {
  if (key) sessionStorage.setItem(STORED, key);
  else sessionStorage.removeItem(STORED);
  forgetButton.hidden = !key;
}

export function offerToForgetKey(button, afterwards) {
  forgetButton = button;
  keep(currentKey());
  button.onclick = () => {
    keep(null);
    afterwards();
  };
}

async function ask(reason) {
  const input = h("input", { type: "password", required: true, pattern: "[ -~]+", autocomplete: "off" });
  const help =
    "It is the server's --api-key, or the key that it printed when it first started. Only this tab keeps it.";
  const content = [reason && failure(new Error(reason)), field("Key", input, help)];
  const accepted = await dialog({ title: "This server needs a key", content, accept: "Continue" });
  keep(accepted ? input.value.trim() : null);
  asking = null;
  return accepted;
}

/** Whether there is another key to try. Requests that were refused together share one question. */
export async function replaceKey(refused, reason) {
  if (currentKey() && currentKey() !== refused) return true;
  return (asking ??= ask(refused && reason));
}
