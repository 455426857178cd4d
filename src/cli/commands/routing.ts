import type { Command } from "commander";
import type { InterestStatus, RoutingNeighbour, RoutingStatus } from "../../protocol/resources/routing.js";
import { type ClientFlags, clientFlags, withClient } from "../connection.js";
import { harmless, print, printJson } from "../terminal.js";
import { amount, counted, table, text } from "../views/table.js";

const listed = 5;

const some = (names: readonly string[]): string | null =>
  names.length > listed
    ? `${names.slice(0, listed).join(", ")} and ${names.length - listed} more`
    : names.join(", ") || null;

function headOf({ name, class: kind, tree, watched }: RoutingStatus): string {
  const way = tree?.path.length ? [...tree.path, name].join(" > ") : undefined;
  const place =
    way ??
    (tree?.parent
      ? `below ${tree.parent}, with no path to the root`
      : tree?.standby.length
        ? "looking for a parent"
        : "no parent");
  const lines = [
    `Broker   ${name}, a ${kind}`,
    tree && `Tree     ${place}; settled to ${tree.settled}`,
    tree?.standby.length && `Standby  ${some(tree.standby)}`,
    watched > 0 && `Watches  ${counted(watched, "subject")}`,
  ];
  return lines.flatMap((line) => (line ? [harmless(line)] : [])).join("\n");
}

function report(status: RoutingStatus): string {
  const { neighbours } = status;
  if (neighbours.length === 0) return `${headOf(status)}\n\nNo links yet.`;
  const nameOf = ({ name, link }: RoutingNeighbour): string => name ?? link;
  const hops = table(neighbours, [
    text("NEIGHBOUR", nameOf),
    text("ROLE", ({ role }) => role),
    text("STATE", ({ state }) => state),
    amount("WANTS", ({ wantCount }) => wantCount),
    text("OFFERS", ({ offers }) => some(offers)),
    text("NEXT HOP FOR", ({ beyond }) => some(beyond)),
  ]);
  const wants = neighbours.flatMap((each) => each.wants.map((want) => ({ ...want, by: nameOf(each) })));
  const drawn = table<InterestStatus & { by: string }>(wants, [
    text("WANTED BY", ({ by }) => by),
    text("CHANNEL", ({ channel }) => channel),
    text("SINCE", ({ since }) => (Date.parse(since) === 0 ? "earliest" : since)),
    text(
      "FILTER",
      ({ filter, template }) => [filter, template && JSON.stringify(template)].filter(Boolean).join(" and ") || null,
    ),
  ]);
  return [headOf(status), hops, ...(wants.length > 0 ? [drawn] : [])].join("\n\n");
}

export function define(command: Command): void {
  clientFlags(command).action((flags: ClientFlags) =>
    withClient(flags, async (client) => {
      const status = await client.routing();
      return flags.json ? printJson(status) : print(report(status));
    }),
  );
}

export function defineRebalance(command: Command): void {
  clientFlags(command).action((flags: ClientFlags) =>
    withClient(flags, async (client) => {
      const asked = await client.rebalance();
      if (flags.json) return printJson({ asked });
      return print(
        `Asked ${counted(asked, "broker")} to look for a better parent. To see the tree: tocsin status --network`,
      );
    }),
  );
}
