import type { Command } from "commander";
import { makePlan } from "../../server/plan.js";
import { defaultConfig } from "../default-config.js";
import { UsageError } from "../failure.js";
import { harmless, print, printJson } from "../terminal.js";

interface Flags {
  config?: string;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .argument("[file]", "The config file (default: ./tocsin.yaml)")
    .option("-c, --config <file>", "The same, as for serve")
    .option("--json", "Print the result as JSON")
    .action(check);
}

async function check(argument: string | undefined, { config, json }: Flags): Promise<void> {
  if (argument !== undefined && config !== undefined)
    throw new UsageError("Name the file once, with or without --config.");
  const file = argument ?? config ?? defaultConfig();
  if (file === undefined) throw new UsageError("There is no tocsin.yaml here. Name the file: tocsin check FILE.");
  const { declared } = await makePlan({ file, overrides: {}, workingDirectory: process.cwd() });
  const names = Object.entries(declared).map(([kind, specs]) => [kind, Object.keys(specs)] as const);
  const counts = names.map(([kind, { length }]) => `${kind}: ${length}`).join(", ");
  if (json) await printJson({ file, resources: Object.fromEntries(names) });
  else await print(`${harmless(file)} is valid${counts && ` (${counts})`}.`);
  // A plug-in may have started a timer as it loaded.
  process.exit();
}
