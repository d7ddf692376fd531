// Shows the view that the address names.

import { fill, h } from "./common/dom.js";
import { offerToForgetKey } from "./common/key.js";
import { task } from "./common/task.js";
import { offerThemes } from "./common/theme.js";
import { currentView } from "./common/view.js";
import { heading, link, row } from "./common/widgets.js";
import { datasetView } from "./data/dataset.js";
import { homeView } from "./data/home.js";
import { modelView } from "./model/model.js";
import { compareView } from "./models/compare.js";
import { modelsView } from "./models/list.js";
import { playgroundView } from "./playground/playground.js";

// Each has the pattern of its path, which may hold a name, and its section of the top bar.
const VIEWS = [
  [/^(?:datasets\/?)?$/, "datasets", homeView],
  [/^datasets\/(\w[\w.-]*)$/, "datasets", datasetView],
  [/^models\/?$/, "models", modelsView],
  [/^models\/(\w[\w.-]*)$/, "models", modelView],
  [/^compare$/, "models", compareView],
  [/^playground\/?$/, "playground", playgroundView],
];

const main = document.querySelector("main");
let leaving = new AbortController();

function notFound(reason) {
  return [heading("Not found", reason), row(link("#/", "See the datasets"), "or", link("#/models", "the models"))];
}

async function contentOf(view) {
  const [pattern, section, build] = VIEWS.find(([pattern]) => pattern.test(view.path)) ?? [];
  for (const link of document.querySelectorAll("nav a[data-section]")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  if (!build) return notFound("Nothing has this address.");
  try {
    return await build(view, view.path.match(pattern)[1]);
  } catch (error) {
    if (error.status === 404) return notFound(error.message);
    throw error;
  }
}

function show() {
  leaving.abort();
  leaving = new AbortController();
  const view = currentView(leaving.signal, show);
  const status = task(view);
  const scroll = history.state?.scroll ?? 0;
  fill(main, h("div.loading", {}, status));
  document.title = "lindisc";
  status.load("Loading", async ({ signal }) => {
    const content = await contentOf(view);
    if (signal.aborted) return;
    fill(main, content);
    document.title = `${main.querySelector("h1").textContent} · lindisc`;
    scrollTo(0, scroll);
  });
}

addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  show();
});
// The browser would restore the place before the view is there.
history.scrollRestoration = "manual";
addEventListener("scrollend", () => main.querySelector("h1") && history.replaceState({ scroll: scrollY }, ""));
// A file that misses its target must not replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
offerThemes(document.getElementById("theme"));
offerToForgetKey(document.getElementById("forget-key"), show);
show();
