import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const made = [];
process.on("exit", () => {
  for (const path of made) rmSync(path, { recursive: true, force: true });
});

/** A new empty directory, removed when the process ends. */
export function scratch() {
  made.push(mkdtempSync(join(tmpdir(), "tocsin-")));
  return made.at(-1);
}
