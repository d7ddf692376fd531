// Text to take away.

import { fill, h } from "./dom.js";
import { button } from "./widgets.js";

/** `{text, controls}`: a block of code, and the button that copies it. `show` sets the code. */
export function copyable() {
  const [text, said] = [h("pre", { tabIndex: 0, hidden: true }), h("span.hint", { role: "status" })];

  async function copy() {
    try {
      await navigator.clipboard.writeText(text.textContent);
      fill(said, "Copied");
    } catch {
      // Browsers give the clipboard API only to pages on HTTPS or on this machine.
      getSelection().selectAllChildren(text);
      fill(said, document.execCommand("copy") ? "Copied" : "Selected: copy it with the keyboard");
    }
  }

  const controls = h("div.corner", { hidden: true }, said, button("Copy", copy, "quiet"));
  const show = (code) => {
    text.hidden = controls.hidden = !code;
    fill(text, code);
    fill(said);
  };
  return { text, controls, show };
}
