import { buffer } from "node:stream/consumers";
import type { Command } from "commander";
import type { Client } from "../../client/index.js";
import { messageOf, TocsinError } from "../../protocol/problem.js";
import { formatPath, SpecError } from "../../protocol/resources/check.js";
import { ConfigFile, readConfigFile } from "../../server/config-file.js";
import { type ClientFlags, clientFlags, withClient } from "../connection.js";
import { isListing, type Wanted, wantedBy } from "../manifest.js";
import { print, printJson, warn } from "../terminal.js";
import { counted } from "../views/table.js";

interface Applied {
  kind: string;
  name: string;
  result: "created" | "updated";
}

export function define(command: Command): void {
  command.requiredOption("-f, --file <file>", "YAML or JSON, shaped like the config file; - reads standard input");
  clientFlags(command).action(async (flags: ClientFlags & { file: string }) => {
    const file =
      flags.file === "-" ? new ConfigFile("stdin", await buffer(process.stdin)) : await readConfigFile(flags.file);
    const report = ({ kind, name, result }: Applied): unknown => flags.json || print(`${kind}/${name} ${result}`);
    const items = await withClient(flags, (client) => apply(client, file, report));
    if (flags.json) await printJson({ items });
    else if (items.length === 0) await print("The file declares no resources.");
  });
}

/** The keys of a config file that are no resources. Knowing them loads the whole server. */
async function settingKeys(): Promise<string[]> {
  const [{ serverSettings }, { features }] = await Promise.all([
    import("../../server/settings.js"),
    import("../../server/features.js"),
  ]);
  return [serverSettings.shape, ...features.map(({ keys }) => keys ?? {})].flatMap((shape) => Object.keys(shape));
}

async function apply(client: Client, file: ConfigFile, report: (applied: Applied) => unknown): Promise<Applied[]> {
  const { kinds } = await client.info();
  const others = isListing(file.value) ? [] : Object.keys(file.value).filter((key) => !kinds.includes(key));
  const settings = others.length > 0 ? await settingKeys() : [];
  // `check` may go through the file again, to try another reading of a value.
  const applied = new Map<string, Applied>();
  try {
    await file.check(async (value) => {
      for (const wanted of wantedBy(value, { kinds, settings })) {
        const { kind, name } = wanted;
        if (applied.has(`${kind}/${name}`)) continue;
        const done: Applied = { kind, name, result: (await put(client, wanted)) ? "created" : "updated" };
        applied.set(`${kind}/${name}`, done);
        await report(done);
      }
    });
  } catch (error) {
    const aftermath =
      applied.size === 0 ? "Nothing was applied." : `Only ${counted(applied.size, "resource")} had been applied.`;
    throw new Error(`${messageOf(error)} ${aftermath}`, { cause: error });
  }
  if (others.length > 0)
    warn(`Not applied, since a broker takes these only from its own config file: ${others.join(", ")}.`);
  return [...applied.values()];
}

/** Whether it is new. A refusal becomes a SpecError at its place in the file. */
async function put(client: Client, { kind, name, spec, path }: Wanted): Promise<boolean> {
  try {
    return (await client.put(kind, name, spec)).created;
  } catch (error) {
    if (!(error instanceof TocsinError) || error.status >= 500) throw error;
    const inSpec = error.problem.path ?? [];
    const prefix = `${formatPath(inSpec)}: `;
    throw new SpecError(
      [...path, ...inSpec],
      error.message.slice(error.message.startsWith(prefix) ? prefix.length : 0),
    );
  }
}
