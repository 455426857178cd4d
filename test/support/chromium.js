import { chromium } from "playwright-core";
import { programPath } from "./needs.js";

const offline = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];

/** The installed Chromium, headless, and kept from calling out by itself. */
export function launchChromium() {
  const executablePath = programPath("chromium");
  if (!executablePath) throw new Error("This needs chromium on the PATH.");
  return chromium.launch({ executablePath, args: [...offline, "--disable-sync", "--no-first-run"] });
}
