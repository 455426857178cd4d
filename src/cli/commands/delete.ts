import type { Command } from "commander";
import { kindNamed } from "../arguments.js";
import { type ClientFlags, clientFlags, withClient } from "../connection.js";
import { print, printJson } from "../terminal.js";

export function define(command: Command): void {
  command.argument("<kind>", "channels, subscriptions, inputs ...").argument("<name>");
  clientFlags(command).action((given: string, name: string, flags: ClientFlags) =>
    withClient(flags, async (client) => {
      const kind = await kindNamed(client, given);
      await client.delete(kind, name);
      await (flags.json ? printJson({ kind, name, result: "deleted" }) : print(`${kind}/${name} deleted`));
    }),
  );
}
