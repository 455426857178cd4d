import type { Command } from "commander";
import { type ClientFlags, clientFlags, withClient } from "../connection.js";
import { UsageError } from "../failure.js";
import { print, printJson } from "../terminal.js";
import { modeTable } from "../views/contracts.js";

export function define(command: Command): void {
  clientFlags(command)
    .argument("[item]", "Without one, list the items of this broker and of linked ones")
    .argument("[mode]", "Its new mode, by name or number")
    .action((item: string | undefined, mode: string | undefined, flags: ClientFlags) => {
      if (item !== undefined && mode === undefined) throw new UsageError("Name the mode too: tocsin mode ITEM MODE.");
      return withClient(flags, async (client) => {
        if (item !== undefined && mode !== undefined) {
          const set = await client.modes.set(item, mode);
          return flags.json ? printJson(set) : print(`${set.name} is in mode ${set.status.mode}.`);
        }
        const items = await client.modes.list();
        return flags.json ? printJson({ items }) : print(items.length > 0 ? modeTable(items) : "No items yet.");
      });
    });
}
