// Light and dark.

const STORED = "lindisc-theme";
const root = document.documentElement;
const system = matchMedia("(prefers-color-scheme: dark)");

export function offerThemes(button) {
  root.style.colorScheme = localStorage.getItem(STORED) ?? "";
  button.onclick = () => {
    // A second press goes back to following the system.
    const usual = system.matches ? "dark" : "light";
    const isUsual = (root.style.colorScheme || usual) === usual;
    root.style.colorScheme = isUsual ? (system.matches ? "light" : "dark") : "";
    localStorage.setItem(STORED, root.style.colorScheme);
  };
}
