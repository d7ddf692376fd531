// Shows the view that the address names.

import { fill, h } from "./common/dom.js";
import { offerToForgetKey } from "./common/key.js";
import { offerThemes } from "./common/theme.js";
import { busy, button, failure } from "./common/widgets.js";
import { datasetView } from "./data/dataset.js";
import { homeView } from "./data/home.js";
import { modelsView } from "./model/list.js";
import { modelView } from "./model/model.js";
import { playgroundView } from "./playground/playground.js";

const main = document.querySelector("main");
let leaving = new AbortController();

function viewOf(section, name) {
  if (section === "playground") return playgroundView;
  if (section === "models") return name ? modelView : modelsView;
  return name ? datasetView : homeView;
}

// A view gets the name in its address, a signal that fires when it is left, and a way to start it afresh.
async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [, section = "datasets", name] =
    location.hash.match(/^#\/(datasets|models|playground)(?:\/(\w[\w.-]*))?/) ?? [];
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  fill(main, busy("Loading"));
  let content;
  try {
    content = await viewOf(section, name)({ name, signal, reload: show });
  } catch (error) {
    content = [h("h1", {}, "This cannot be shown"), failure(error, [button("Try again", show)])];
  }
  if (signal.aborted) return;
  fill(main, content);
  document.title = `${main.querySelector("h1").textContent} · lindisc`;
}

addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  show();
});
// A file that misses its target must not replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
offerThemes(document.getElementById("theme"));
offerToForgetKey(document.getElementById("forget-key"), show);
show();
