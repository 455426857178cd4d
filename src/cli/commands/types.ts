import type { Command } from "commander";
import { stringify } from "yaml";
import type { Client } from "../../client/index.js";
import { inferSchema } from "../../core/types/inference.js";
import { typeScriptOf } from "../../core/types/typescript.js";
import { limits } from "../../protocol/limits.js";
import { checkName } from "../../protocol/names.js";
import { messageOf } from "../../protocol/problem.js";
import type { TypeSpec } from "../../protocol/resources/type.js";
import { parseCount } from "../arguments.js";
import { type ClientFlags, clientFlags, withClient } from "../connection.js";
import { harmless, print, printJson, warn } from "../terminal.js";
import { amount, table, text } from "../views/table.js";

interface InferFlags extends ClientFlags {
  sample: number;
}

async function list(client: Client, flags: ClientFlags): Promise<void> {
  const items = await client.list("types");
  type Row = (typeof items)[number];
  const columns = [
    text<Row>("TYPE", ({ name }) => name),
    text<Row>("VERSIONS", ({ status }) => status.versions.join(", ")),
    text<Row>("EXTENDS", ({ spec }) => spec.extends),
    amount<Row>("BREACHES", ({ status }) => status.breaches),
  ];
  await (flags.json ? printJson({ items }) : print(table(items, columns)));
}

/** The latest events of each type are sampled apart, so that a storm of one cannot crowd out the others. */
async function infer(client: Client, channel: string, named: string[], flags: InferFlags): Promise<void> {
  const seen = async (): Promise<string[]> =>
    (await client.history.query<{ key: [string] }>({ channel, groupBy: ["type"] })).items.map(({ key }) => key[0]);
  const types: [string, TypeSpec][] = [];
  for (const type of named.length > 0 ? named : await seen()) {
    try {
      checkName(type);
    } catch (error) {
      warn(harmless(`Left out a type that cannot be registered: ${messageOf(error)}`));
      continue;
    }
    const { items } = await client.history.query({ channel, filter: `type = '${type}'`, last: flags.sample });
    const values = items.map(({ event }) => event.data);
    if (values.length === 0) throw new Error(`${channel} holds no event of the type ${type}. Check both names.`);
    // Any `type` would refuse the events that have no data.
    const { type: kinds, ...rest } = inferSchema(values.filter((value) => value !== undefined));
    types.push([type, { version: 1, schema: values.includes(undefined) ? rest : { type: kinds, ...rest } }]);
  }
  if (types.length === 0) throw new Error(`${channel} holds no events to learn from. Check the name.`);
  const manifest = { types: Object.fromEntries(types) };
  await (flags.json ? printJson(manifest) : print(stringify(manifest).trimEnd()));
}

async function generate(client: Client): Promise<void> {
  await print(typeScriptOf(new Map((await client.list("types")).map(({ name, spec }) => [name, spec]))));
}

export function define(command: Command): void {
  clientFlags(command.command("list", { isDefault: true }).description("List the types and their versions")).action(
    (flags: ClientFlags) => withClient(flags, (client) => list(client, flags)),
  );
  const inferring = command
    .command("infer")
    .description("Print schemas that stored events pass, for tocsin apply")
    .argument("<channel>", "A channel or a pattern")
    .argument("[types...]", "Default: all that it holds")
    .option("--sample <count>", `The latest events of each type, up to ${limits.pageItems}`, parseCount, 1000);
  clientFlags(inferring).action((channel: string, types: string[], flags: InferFlags) =>
    withClient(flags, (client) => infer(client, channel, types, flags)),
  );
  clientFlags(command.command("generate").description("Print TypeScript for every type")).action((flags: ClientFlags) =>
    withClient(flags, generate),
  );
}
