// Runs as a process of its own: nothing can interrupt a statement in a thread, and a user's query may never end.
import { DatabaseSync } from "@photostructure/sqlite";
import { messageOf } from "../../protocol/problem.js";
import { longestRow, type Row, type Selection } from "./database.js";

export type Request = Selection & { readonly path: string };
export type Reply = { readonly rows: Row[] } | { readonly error: string };

const busyMs = 5000;

function jsonOf(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  // As PostgreSQL writes bytes and infinities.
  if (value instanceof Uint8Array) return `"\\\\x${Buffer.from(value).toString("hex")}"`;
  return JSON.stringify(typeof value === "number" && !Number.isFinite(value) ? String(value) : value);
}

/** Opens the file each time, so that one that was replaced is followed, and no lock is held between polls. */
function select({ path, from, cursor, rest }: Request): Row[] {
  const database = new DatabaseSync(path, { readOnly: true, timeout: busyMs });
  try {
    const statement = database.prepare(`SELECT CAST(${cursor} AS TEXT), polled.* FROM ${from} ${rest}`);
    statement.setReadBigInts(true);
    statement.setReturnArrays(true);
    const names = statement.columns().map(({ name }) => JSON.stringify(name));
    return (statement.all() as [string | null, ...unknown[]][]).map(([id, ...values]) => {
      const json = `{${values.map((value, index) => `${names[index + 1]}:${jsonOf(value)}`).join(",")}}`;
      return [id, Buffer.byteLength(json) > longestRow ? null : json];
    });
  } finally {
    database.close();
  }
}

function answer(request: Request): Reply {
  try {
    return { rows: select(request) };
  } catch (error) {
    return { error: messageOf(error) };
  }
}

process.on("message", (request: Request) => process.send?.(answer(request), undefined, undefined, () => {}));
