import { renameSync, rmSync } from "node:fs";
import { soundBlocks } from "./block-search.js";
import { ChannelTables } from "./channel-tables.js";
import { Database, type Parameter } from "./database.js";
import { type Head, Heads } from "./heads.js";
import { keyOf, maxPosition, rowsOf, scanOf, without } from "./rows.js";
import { readState, writeState } from "./state-table.js";

const columnsOf = {
  blocks: ["count", "bytes", "summary", "fingerprints", "body"],
  bodies: ["body"],
  fingerprints: ["fingerprints"],
} as const;

function copyRows(from: Database, to: Database, source: Head, target: Head): void {
  for (const [table, columns] of Object.entries(columnsOf)) {
    const insert = `INSERT OR REPLACE INTO ${table} VALUES (?${", ?".repeat(columns.length)})`;
    for (const span of without([1, maxPosition], table === "fingerprints" ? [] : source.stale)) {
      for (const [position, ...values] of rowsOf(from, scanOf(table, columns.join()), source.id, span)) {
        to.run(insert, keyOf(target.id, position), ...(values as Parameter[]));
      }
    }
  }
}

export function discardSalvage(path: string): void {
  for (const suffix of ["", "-wal", "-journal"]) rmSync(`${path}.salvage${suffix}`, { force: true });
}

/**
 * SQLite cannot write through a damaged page, so this copies all that can be read to a new file. It returns what puts
 * the copy in the old file's place, to be called once that is closed.
 */
export function salvage(db: Database, heads: readonly Head[], warn: (message: string) => void): () => void {
  // The old file's log must be empty, or a crash could leave it beside the new file.
  if (!db.checkpoint()) throw new Error("the disk is full");
  discardSalvage(db.path);
  const copy = new Database(`${db.path}.salvage`, 1024 * 1024);
  try {
    // With no log the copy is written once. Until it is renamed, a crash loses nothing.
    copy.all("PRAGMA journal_mode = MEMORY");
    const copied = new Heads(copy, warn);
    copied.transaction(() => {
      for (const source of heads) {
        const target = copied.create(source.name);
        copyRows(db, copy, source, target);
        const totals = { count: 0, bytes: 0 };
        for (const { summary } of soundBlocks(copy, target, [1, source.last])) {
          totals.count += summary.count;
          totals.bytes += summary.bytes;
        }
        new ChannelTables(copy, copied, 1).sweep({ ...source, ...totals, id: target.id, stale: [] });
      }
      writeState(copy, readState(db, "", warn));
    });
  } catch (error) {
    copy.close();
    discardSalvage(db.path);
    throw error;
  }
  copy.close();
  return () => renameSync(copy.path, db.path);
}
