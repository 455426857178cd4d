import { readdir, stat } from "node:fs/promises";
import { join, parse } from "node:path";

/** A file beside a log, whose name begins like the log's. */
export interface Sibling {
  readonly path: string;
  readonly inode: string;
  readonly size: number;
  readonly modified: number;
  /** It is named as rotation names things: `app.log.1`, `app.log-20300131`, `app.1.log`, `app-2030-01-31.log`. */
  readonly rotated: boolean;
  /** The 2 of `app.log.2`; 0 where names hold dates. */
  readonly age: number;
}

/** Oldest first. */
export async function siblingsOf(path: string): Promise<Sibling[]> {
  const { dir, base, name: stem, ext } = parse(path);
  const names = await readdir(dir).catch((): string[] => []);
  const found: Sibling[] = [];
  for (const name of names.filter((name) => name !== base && name.startsWith(stem)).sort()) {
    const stats = await stat(join(dir, name)).catch(() => undefined);
    if (!stats?.isFile()) continue;
    const after = name.startsWith(base) ? name.slice(base.length) : undefined;
    const suffix = after ?? (name.endsWith(ext) ? name.slice(stem.length, name.length - ext.length) : "");
    const age = /^\.(\d{1,3})$/.exec(suffix)?.[1];
    found.push({
      path: join(dir, name),
      inode: String(stats.ino),
      size: stats.size,
      modified: stats.mtimeMs,
      rotated: age !== undefined || /^[._-]\d{4}[\d._T:-]{4,}$/.test(suffix),
      age: Number(age ?? 0),
    });
  }
  return found.sort((a, b) => a.modified - b.modified || b.age - a.age);
}

/** The rotated files that were written after a given one, or after a time if that one is no longer there. */
export function rotatedAfter(siblings: readonly Sibling[], inode: string | undefined, modified: number): Sibling[] {
  const index = siblings.findIndex((sibling) => sibling.inode === inode);
  const later = index >= 0 ? siblings.slice(index + 1) : siblings.filter((sibling) => sibling.modified > modified);
  return later.filter(({ rotated, size }) => rotated && size > 0);
}
