// Panels of which one is shown. The address says which.

import { fill, h, newId } from "./dom.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

/** `builders` make the panels, by title. The first is made at once, since it is printed, and the others when shown. */
export function tabs(view, builders) {
  const all = Object.entries(builders).map(([title, build], index) => {
    const tab = h("button", { type: "button", role: "tab", id: newId(), onclick: () => choose(index) }, title);
    const panel = h(`div.panel.panel-${title.toLowerCase()}`, { role: "tabpanel", "aria-labelledby": tab.id });
    return { key: title.toLowerCase(), build, tab, panel };
  });

  function show(chosen) {
    all.forEach(({ build, tab, panel }, index) => {
      if ((index === chosen || index === 0) && !panel.hasChildNodes()) fill(panel, build());
      [tab.ariaSelected, tab.tabIndex] = [index === chosen, index === chosen ? 0 : -1];
      panel.classList.toggle("only-printed", index !== chosen);
    });
  }

  function choose(index) {
    view.remember({ tab: index ? all[index].key : undefined });
    show(index);
    all[index].tab.focus();
  }

  function onkeydown({ key, target }) {
    if (STEPS[key]) choose((all.findIndex(({ tab }) => tab === target) + STEPS[key] + all.length) % all.length);
  }

  show(
    Math.max(
      0,
      all.findIndex(({ key }) => key === view.recall("tab", "")),
    ),
  );
  return [
    h(
      "div.tabs",
      { role: "tablist", onkeydown },
      all.map(({ tab }) => tab),
    ),
    all.map(({ panel }) => panel),
  ];
}
