import type { Command } from "commander";
import type { Start } from "../../protocol/resources/subscription.js";
import { parseName, parsePlace, placeHelp } from "../arguments.js";
import { type ClientFlags, clientFlags, withClient } from "../connection.js";
import { printJsonText } from "../terminal.js";

interface Flags extends ClientFlags {
  filter?: string;
  from?: Start;
}

export function define(command: Command): void {
  command
    .argument("<channel>", "Its records are printed as NDJSON, in order of arrival", parseName)
    .option("--filter <filter>", "Only these events")
    .option("--from <place>", `Start here: ${placeHelp}`, parsePlace);
  clientFlags(command).action((channel: string, flags: Flags) =>
    withClient(flags, async (client) => {
      const { filter, from = "earliest" } = flags;
      // It ends where the channel did when it began, however fast events come.
      const { next: head } = await client.read(channel, { from: "latest", limit: 1, filter: "FALSE" });
      if (head === 0) throw new Error(`No channel ${channel} has had an event. List them with: tocsin get channels`);
      let page = await client.read(channel, { from, filter, limit: 5000 });
      for (;;) {
        const lines = page.items.filter(({ position }) => position <= head).map(({ text }) => text);
        if (lines.length > 0) await printJsonText(lines.join("\n"));
        if (page.next >= head) return;
        page = await client.read(channel, { after: page.next, filter, limit: 5000 });
      }
    }),
  );
}
