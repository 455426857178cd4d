import type { Command } from "commander";
import { configSchema } from "../../server/config-schema.js";
import { makePlan } from "../../server/plan.js";
import { print } from "../terminal.js";

export function define(command: Command): void {
  command.argument("[file]", "A config file, whose plug-ins are then included").action(async (file?: string) => {
    const plan = await makePlan({ file, overrides: {}, workingDirectory: process.cwd() });
    await print(JSON.stringify(await configSchema(plan), null, 2));
    // A plug-in may have started a timer as it loaded.
    process.exit();
  });
}
