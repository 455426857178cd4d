import type { Command } from "commander";
import type { Start } from "../../protocol/resources/subscription.js";
import { parseCount, parseName, parsePlace, placeHelp } from "../arguments.js";
import { type ClientFlags, clientFlags, withClient } from "../connection.js";
import { interruption } from "../interrupt.js";
import { printRecord } from "../views/record.js";

interface Flags extends ClientFlags {
  filter?: string;
  from?: Start;
  count?: number;
}

export function define(command: Command): void {
  command
    .argument("<channel>", "It need not exist yet", parseName)
    .option("--filter <filter>", 'CloudEvents SQL, as in "severitynumber >= 17"')
    .option("--from <place>", `Start here, not with the next event: ${placeHelp}`, parsePlace)
    .option("-n, --count <count>", "End after this many events", parseCount);
  clientFlags(command).action((channel: string, flags: Flags) =>
    withClient(flags, async (client) => {
      const { filter, from = "latest", count } = flags;
      let shown = 0;
      for await (const record of client.tail(channel, { filter, from, signal: interruption() })) {
        await printRecord(record, flags.json);
        if (++shown === count) break;
      }
    }),
  );
}
