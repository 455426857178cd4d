import type { Command } from "commander";
import type { PublishResult } from "../../protocol/event.js";
import { parseName } from "../arguments.js";
import { type ClientFlags, clientFlags, withClient } from "../connection.js";
import { UsageError } from "../failure.js";
import { type EventFlags, firstEventFlag, flagEvent } from "../pub/flag-event.js";
import { sendSource } from "../pub/send-source.js";
import { Sender } from "../pub/sender.js";
import { openSource } from "../pub/source.js";
import { print, printJson } from "../terminal.js";
import { counted } from "../views/table.js";

export function define(command: Command): void {
  command
    .argument("<channel>", "It is made on first use", parseName)
    .argument("[file]", "NDJSON, a JSON array or one event; - or nothing reads standard input")
    .optionsGroup("One event, in place of a file:")
    .option("--type <type>", "What happened, as in link.down")
    .option("--severity <level>", "1 to 24, or trace, debug, info, warning, error or critical")
    .option("--data <data>", "JSON, or else text")
    .option("--subject <subject>", "What it happened to")
    .option("--source <source>", "Who says so")
    .option("--id <id>", "A repeat of the same source and id is not stored again")
    .option("--alarmkey <key>", "The alarm that it raises or clears")
    .option("--clear", "The alarm is over")
    .optionsGroup("Options:");
  clientFlags(command).action(run);
}

export function defineImport(command: Command): void {
  command.argument("<channel>", "It is made on first use", parseName).argument("<file>", "From tocsin export, or -");
  clientFlags(command).action(run);
}

async function run(channel: string, file: string | undefined, flags: ClientFlags & EventFlags): Promise<void> {
  const result = await publish(channel, file, flags);
  await (flags.json ? printJson(result) : print(describe(channel, result)));
}

async function publish(
  channel: string,
  file: string | undefined,
  flags: ClientFlags & EventFlags,
): Promise<PublishResult> {
  const flag = firstEventFlag(flags);
  if (flag !== undefined) {
    if (file !== undefined)
      throw new UsageError(`--${flag} describes one event, so it cannot go with a file. Give one or the other.`);
    const event = flagEvent(flags);
    return withClient(flags, (client) => client.publish(channel, event));
  }
  if (file === undefined && process.stdin.isTTY) {
    throw new UsageError("There is nothing to publish. Give a file, pipe events in, or use --type.");
  }
  if (file !== undefined && /^\s*\[?\s*\{\s*"/.test(file)) {
    throw new UsageError(`The argument is a file name, not JSON. Pipe it in: echo '{...}' | tocsin pub ${channel}`);
  }
  const source = openSource(file ?? "-");
  return withClient(flags, (client) => sendSource(source, new Sender((json) => client.publish(channel, json))));
}

function describe(channel: string, { accepted, duplicates, first, last }: PublishResult): string {
  const place = first === null ? "" : first === last ? `, at position ${first}` : `, at positions ${first} to ${last}`;
  const repeats = duplicates === 0 ? "" : ` Left out ${counted(duplicates, "duplicate")}.`;
  return `Stored ${counted(accepted, "event")} in ${channel}${place}.${repeats}`;
}
