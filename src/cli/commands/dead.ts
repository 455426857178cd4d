import type { Command } from "commander";
import { parseCount } from "../arguments.js";
import { type ClientFlags, clientFlags, withClient } from "../connection.js";
import { UsageError } from "../failure.js";
import { print, printJson, printJsonText } from "../terminal.js";
import { amount, counted, table, text } from "../views/table.js";

export function define(command: Command): void {
  defineList(command.command("list").description("List the events that a subscription gave up on"));
  defineSettle(command.command("replay").description("Deliver dead letters again"), "replay", "Replayed");
  defineSettle(command.command("discard").description("Give up dead letters for good"), "discard", "Discarded");
}

function defineList(command: Command): void {
  command
    .argument("<subscription>")
    .option("--after <letter>", "Start after this one", (given) => (given === "0" ? 0 : parseCount(given)))
    .option("--limit <count>", "The most to list", parseCount, 100);
  clientFlags(command).action((name: string, flags: ClientFlags & { after?: number; limit: number }) =>
    withClient(flags, async (client) => {
      const { items, next } = await client.deadLetters(name, { after: flags.after, limit: flags.limit });
      if (flags.json) return printJsonText(`{"items":[${items.map((item) => item.text).join(",")}],"next":${next}}`);
      if (items.length === 0) return print(`${name} has no ${flags.after ? "more " : ""}dead letters.`);
      await print(
        table(items, [
          // Not grouped in thousands, since it is to be typed back.
          amount("LETTER", ({ letter }) => String(letter)),
          text("AT", ({ at }) => at),
          text("LANE", ({ lane }) => lane),
          amount("ATTEMPTS", ({ attempts }) => attempts),
          text("TYPE", ({ event }) => event.type),
          text("ID", ({ event }) => event.id),
          text("REASON", ({ reason }) => reason),
        ]),
      );
      if (items.length === flags.limit) await print(`For more: tocsin dead list ${name} --after ${next}`);
    }),
  );
}

function defineSettle(command: Command, verb: "replay" | "discard", done: string): void {
  command
    .argument("<subscription>")
    .argument("[letters...]", "Their numbers in the list", (given, earlier: number[] = []) => [
      ...earlier,
      parseCount(given),
    ])
    .option("--all", "Every one");
  clientFlags(command).action((name: string, letters: number[], flags: ClientFlags & { all?: boolean }) => {
    if (letters.length > 0 === (flags.all === true)) {
      throw new UsageError(`Say which to ${verb}: either their numbers from "tocsin dead list ${name}", or --all.`);
    }
    return withClient(flags, async (client) => {
      const count = await client[verb](name, flags.all ? undefined : letters);
      await (flags.json ? printJson({ count }) : print(`${done} ${counted(count, "dead letter")}.`));
      const missing = new Set(letters).size - count;
      if (missing > 0) throw new Error(`${name} has no dead letter for ${missing} of those numbers.`);
    });
  });
}
