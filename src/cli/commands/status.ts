import type { Command } from "commander";
import { type ClientFlags, clientFlags, withClient } from "../connection.js";
import { networkSection, sections, subscriptionSection } from "../status-sections.js";
import { print, printJson } from "../terminal.js";

export function define(command: Command): void {
  clientFlags(
    command.argument("[subscription]", "Only this one").option("--network", "The tree of sites instead"),
  ).action((name: string | undefined, flags: ClientFlags & { network?: boolean }) =>
    withClient(flags, async (client) => {
      const parts =
        name === undefined
          ? await Promise.all((flags.network ? [networkSection] : sections).map((section) => section(client)))
          : [subscriptionSection([await client.get("subscriptions", name)])];
      if (flags.json) return printJson(Object.assign({}, ...parts.map(({ json }) => json)));
      return print(parts.flatMap(({ paragraphs }) => paragraphs.filter(Boolean)).join("\n\n"));
    }),
  );
}
