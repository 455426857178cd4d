import type { Command } from "commander";
import type { Client } from "../../client/index.js";
import { parseName } from "../arguments.js";
import { type ClientFlags, clientFlags, withClient } from "../connection.js";
import { print, printJson } from "../terminal.js";
import { table, text } from "../views/table.js";
import { type OutputFlags, outputFlags, printAnswer } from "./query.js";

type Session = Awaited<ReturnType<Client["history"]["open"]>>;

const columns = [
  text<Session>("NAME", ({ name }) => name),
  text<Session>("STATE", ({ status }) => status.state),
  ...(["channel", "from", "to", "description"] as const).map((key) =>
    text<Session>(key.toUpperCase(), ({ spec }) => spec[key]),
  ),
];

function show(flags: ClientFlags, ask: (client: Client) => Promise<Session | Session[]>): Promise<void> {
  return withClient(flags, async (client) => {
    const found = await ask(client);
    if (flags.json) await printJson(Array.isArray(found) ? { items: found } : found);
    else await print(table([found].flat(), columns));
  });
}

export function define(command: Command): void {
  const named = (verb: string, summary: string): Command =>
    command.command(verb).description(summary).argument("<name>", "The session", parseName);
  const open = named("open", "Begin a session now")
    .argument("<channel>", "A channel or a pattern")
    .option("--filter <filter>", "Only these events")
    .option("--description <text>", "What it is about");
  clientFlags(open).action((name: string, channel: string, flags: ClientFlags & Record<string, string>) =>
    show(flags, ({ history }) => history.open(name, { channel, filter: flags.filter, description: flags.description })),
  );
  clientFlags(named("close", "End a session now")).action((name: string, flags: ClientFlags) =>
    show(flags, ({ history }) => history.close(name)),
  );
  clientFlags(command.command("list").description("List the sessions")).action((flags: ClientFlags) =>
    show(flags, (client) => client.list("sessions")),
  );
  outputFlags(named("replay", "Print a session's events, in order of time")).action(
    (session: string, flags: OutputFlags) => printAnswer({ session }, flags),
  );
}
