// Light and dark, and the colours of the style sheet for those who cannot use CSS.

import { h } from "./dom.js";

const STORED = "lindisc-theme";
const root = document.documentElement;
const system = matchMedia("(prefers-color-scheme: dark)");
const announce = () => dispatchEvent(new Event("themechange"));

const SERIES = 7;
export const seriesColour = (index) => `--series-${index % SERIES}`;

export function offerThemes(button) {
  root.style.colorScheme = localStorage.getItem(STORED) ?? "";
  system.addEventListener("change", announce);
  button.onclick = () => {
    // A second press goes back to following the system.
    const usual = system.matches ? "dark" : "light";
    const isUsual = (root.style.colorScheme || usual) === usual;
    root.style.colorScheme = isUsual ? (system.matches ? "light" : "dark") : "";
    localStorage.setItem(STORED, root.style.colorScheme);
    announce();
  };
}

/** The present value of a colour variable, such as `--ink`. */
export function colour(name, opacity = 1) {
  const probe = root.appendChild(h("i", { hidden: true, style: { color: `var(${name})` } }));
  const channels = getComputedStyle(probe)
    .color.match(/[\d.]+/g)
    .slice(0, 3);
  probe.remove();
  return `rgba(${channels}, ${opacity})`;
}
