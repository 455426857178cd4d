import { stat } from "node:fs/promises";
import type { InputContext } from "../../broker/inputs/input.js";
import type { Draft } from "../../core/log/draft.js";
import { TocsinError } from "../../protocol/problem.js";
import { detectEncoding, type Encoding, type Line, splitLines } from "./lines.js";
import { LogFile, type Place } from "./log-file.js";
import { rotatedAfter, siblingsOf } from "./rotations.js";

const chunkBytes = 256 * 1024;
/** How long a rotated file must lie still before it is left: its writers do not all move at once. */
const settleMs = 1000;

/** Stored with the events. */
interface Checkpoint {
  readonly format: "file/1";
  readonly path: string;
  /** When the file last read was last written. Rotated files newer than this are unread. */
  readonly modified: number;
  /** Absent between files. With an offset, `generation` makes an event's id. */
  readonly reading?: { readonly generation: string; readonly place: Place; readonly skipping: boolean } | undefined;
}

export interface Following {
  readonly path: string;
  readonly fromEnd: boolean;
  readonly encoding: Encoding | undefined;
  readonly maxLine: number;
  readonly flushAfterMs: number;
  draft(line: Line, id: string): Draft | undefined;
}

/** Reads one log through its rotations. All that it knows is in the checkpoint, so a restart is no special case. */
export class Follower {
  unreadBytes = 0;
  #saved: Checkpoint | undefined;
  #file: LogFile | undefined;
  #still = { size: -1, since: 0 };

  constructor(
    private readonly options: Following,
    private readonly context: InputContext,
  ) {}

  get offset(): number {
    return this.#saved?.reading?.place.offset ?? 0;
  }

  /** Resumes, or else fixes where it begins. */
  async begin(): Promise<Checkpoint> {
    const { path, fromEnd } = this.options;
    const saved = this.#saved ?? (await this.context.checkpoint<Checkpoint>());
    if (saved?.format === "file/1" && saved.path === path) {
      this.#saved = saved;
      return saved;
    }
    const modified = (await siblingsOf(path)).at(-1)?.modified ?? 0;
    if (!(await this.#adopt(path, modified, fromEnd))) await this.#save({ modified });
    return this.begin();
  }

  /** Whether there may be more at once. */
  async step(): Promise<boolean> {
    const { reading, modified } = await this.begin();
    if (!reading) return this.#moveOn(undefined, modified);
    const { place, generation } = reading;
    const file = this.#file ?? (await this.#find(place));
    if (!file) return this.#giveUp(place, modified);
    const { size, mtimeMs, nlink } = await file.stat();
    const wanted = Math.max(0, Math.min(size - place.offset, chunkBytes + this.options.maxLine));
    const bytes = await file.read(place.offset, wanted);
    // Checked after the read, so that bytes from after a truncation are never taken for the old file's.
    const marks = await file.marks(place);
    if (!marks) return this.close().then(() => true);

    const now = this.context.broker.clock.now().mono;
    if (size !== this.#still.size) this.#still = { size, since: now };
    const stillMs = place.offset + bytes.length >= size ? now - this.#still.since : -1;
    const finished = stillMs >= settleMs && (await this.#isSuperseded(file));
    const { lines, used, skipping } = splitLines(bytes, {
      encoding: this.options.encoding ?? detectEncoding(marks.head),
      maxLine: this.options.maxLine,
      skipping: reading.skipping,
      final: (finished && !(nlink === 0 && (await this.#isContinued(place)))) || stillMs >= this.options.flushAfterMs,
    });
    this.unreadBytes = size - place.offset;
    if (used > 0) {
      const drafts = lines.flatMap((line) => this.options.draft(line, `${generation}-${place.offset + line.at}`) ?? []);
      const next = file.place(place.offset + used, marks.head, Buffer.concat([marks.behind, bytes.subarray(0, used)]));
      await this.#save({ modified: mtimeMs, reading: { generation, place: next, skipping } }, drafts);
      return true;
    }
    if (!finished) return false;
    if (nlink === 0 && (await this.#isContinued(place))) return this.close().then(() => true);
    return this.#moveOn(file.inode, mtimeMs);
  }

  async close(): Promise<void> {
    const file = this.#file;
    this.#file = undefined;
    this.#still = { size: -1, since: 0 };
    await file?.close();
  }

  /** Its writer has gone on to another file. */
  async #isSuperseded(file: LogFile): Promise<boolean> {
    const live = await stat(this.options.path).catch(() => undefined);
    if (live && String(live.ino) === file.inode) return false;
    if (live && live.size > 0) return true;
    return rotatedAfter(await siblingsOf(this.options.path), file.inode, (await file.stat()).mtimeMs).length > 0;
  }

  /** It was replaced by a longer copy of itself, as rsync and editors do. */
  async #isContinued(place: Place): Promise<boolean> {
    const live = await LogFile.open(this.options.path);
    return (await live?.marks(place).finally(() => live.close())) !== undefined;
  }

  /** The same file if it still holds the place, or else a copy that does. */
  async #find(place: Place): Promise<LogFile | undefined> {
    const { path } = this.options;
    const siblings = (await siblingsOf(path)).reverse();
    const renamed = siblings.filter(({ inode }) => inode === place.inode);
    for (const candidate of [...renamed, { path }, ...siblings]) {
      const file = await LogFile.open(candidate.path).catch((error: unknown) => {
        if (candidate.path === path) throw error;
      });
      if (await file?.marks(place)) {
        this.#file = file ?? undefined;
        return this.#file;
      }
      await file?.close();
    }
    return undefined;
  }

  async #giveUp(place: Place, modified: number): Promise<boolean> {
    let read = modified;
    // A copy that was made before the last lines were written holds nothing new.
    for (const sibling of rotatedAfter(await siblingsOf(this.options.path), undefined, modified)) {
      const file = sibling.size < place.offset ? await LogFile.open(sibling.path) : undefined;
      if (await file?.beginsLike(place).finally(() => file.close())) read = sibling.modified;
    }
    await this.#save({ modified: read });
    this.context.fault(
      "restarted",
      `${this.options.path} was truncated or removed after byte ${place.offset}, and no plain copy is beside it. Lines after that byte, if there were any, were missed.`,
    );
    return true;
  }

  async #moveOn(inode: string | undefined, modified: number): Promise<boolean> {
    const { path } = this.options;
    const [missed] = rotatedAfter(await siblingsOf(path), inode, modified);
    if (await this.#adopt(missed?.path ?? path, modified, false)) return true;
    if (await stat(path).catch(() => undefined)) return false;
    throw new TocsinError("not-found", `There is no file ${path}. It will be read once it appears.`);
  }

  /** An empty file is not taken up, since it could not be told from another. */
  async #adopt(path: string, modified: number, atEnd: boolean): Promise<boolean> {
    const file = await LogFile.open(path);
    if (!file) return false;
    try {
      const head = await file.head();
      if (head.length === 0) return false;
      const offset = atEnd ? (await file.stat()).size : 0;
      const behind = await file.behind(offset);
      const encoding = this.options.encoding ?? detectEncoding(head);
      const skipping =
        offset > 0 && splitLines(behind, { encoding, maxLine: 2, skipping: true, final: false }).skipping;
      const reading = { generation: this.context.broker.newId(), place: file.place(offset, head, behind), skipping };
      // Committed before any line, so that lines read again after a crash have the same ids.
      await this.#save({ modified: Math.max(modified, (await file.stat()).mtimeMs), reading });
      await this.close();
      this.#file = file;
      return true;
    } finally {
      if (this.#file !== file) await file.close();
    }
  }

  async #save(state: Omit<Checkpoint, "format" | "path">, drafts: readonly Draft[] = []): Promise<void> {
    const checkpoint: Checkpoint = { format: "file/1", path: this.options.path, ...state };
    await this.context.publish(drafts, { checkpoint, skipRefused: true });
    this.#saved = checkpoint;
  }
}
