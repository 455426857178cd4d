import type { Command } from "commander";
import { messageOf } from "../../protocol/problem.js";
import { restoreDirectory } from "../../server/restore.js";
import { openSource } from "../pub/source.js";
import { printBackup } from "../views/backup.js";

export async function* decoded(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  for await (const chunk of chunks) yield decoder.decode(chunk, { stream: true });
}

export function define(command: Command): void {
  command
    .argument("<file>", "From tocsin backup; - reads standard input")
    .requiredOption("--data <directory>", "The data directory to make. It must be new or empty")
    .option("--json", "Print JSON")
    .action(async (file: string, { data, json }: { data: string; json?: boolean }) => {
      const source = openSource(file);
      const summary = await restoreDirectory(data, decoded(source.chunks())).catch((error: unknown) => {
        throw new Error(`${source.name} was not restored: ${messageOf(error)}`, { cause: error });
      });
      await printBackup(summary, `Restored into ${data}`, json);
    });
}
