import { existsSync, writeFileSync } from "node:fs";
import type { Command } from "commander";
import { traceKey } from "../../client/index.js";
import { print, printJson } from "../terminal.js";
import { readTraceKey } from "../trace-key-file.js";

export function define(command: Command): void {
  command
    .argument("<file>", "Holds the secret. It is made if it does not exist")
    .option("--json", "Print JSON")
    .action(async (file: string, flags: { json?: boolean }) => {
      if (!existsSync(file)) writeFileSync(file, `${(await traceKey()).secret}\n`, { mode: 0o600, flag: "wx" });
      const { owner, reader } = await traceKey(readTraceKey(file));
      await (flags.json ? printJson({ owner, reader }) : print(`owner   ${owner}\nreader  ${reader}`));
    });
}
