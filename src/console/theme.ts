import { recall, remember } from "./storage.js";

const { dataset } = document.documentElement;

/** With none chosen, the system's. */
export function applyTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.onchange = applyTheme;
  dataset.theme = recall("theme") ?? (system.matches ? "dark" : "light");
}

export function switchTheme(): void {
  dataset.theme = dataset.theme === "dark" ? "light" : "dark";
  remember("theme", dataset.theme, "localStorage");
}
