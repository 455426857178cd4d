import type { Command } from "commander";
import { parseCount } from "../arguments.js";
import { type ClientFlags, clientFlags, withClient } from "../connection.js";
import { interruption } from "../interrupt.js";
import { printRecord } from "../views/record.js";

export function define(command: Command): void {
  command.argument("<subscription>").option("-n, --count <count>", "End after this many events", parseCount);
  clientFlags(command).action((name: string, flags: ClientFlags & { count?: number }) =>
    withClient(flags, async (client) => {
      const unconfirmed = new Set<Promise<void>>();
      let failure: unknown;
      let shown = 0;
      for await (const delivery of client.consume(name, { signal: interruption() })) {
        await printRecord(delivery, flags.json);
        const ack: Promise<void> = delivery.ack().then(
          () => void unconfirmed.delete(ack),
          (error: unknown) => {
            failure ??= error;
          },
        );
        unconfirmed.add(ack);
        if (++shown === flags.count || failure) break;
      }
      await Promise.all(unconfirmed);
      if (failure) throw failure;
    }),
  );
}
