// Questions that must be answered first.

import { h, newId } from "./dom.js";
import { button, form, row } from "./widgets.js";

/** Resolves to whether it was accepted. It closes, unaccepted, when `signal` fires. */
export function dialog({ title, content, accept, kind = "primary", signal }) {
  const id = newId();
  const close = () => element.close();
  const buttons = row(button("Cancel", close), h(`button.${kind}`, {}, accept));
  const body = form(() => element.close("accepted"), h("h2", { id }, title), content, buttons);
  const element = document.body.appendChild(h("dialog", { "aria-labelledby": id }, body));
  element.showModal();
  signal?.addEventListener("abort", close);
  return new Promise((resolve) => {
    element.onclose = () => {
      element.remove();
      signal?.removeEventListener("abort", close);
      resolve(element.returnValue === "accepted");
    };
  });
}

/** Asks before `action`. The question belongs to its view, and goes with it. */
export async function confirm({ signal }, question, action) {
  if (!signal.aborted && (await dialog({ ...question, signal }))) action();
}
