import { createHash } from "node:crypto";
import { constants, type Stats } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { TocsinError } from "../../protocol/problem.js";

const markBytes = 1024;

/** A place in a file that can be found again after a rename or a copy. Part of the stored checkpoint. */
export interface Place {
  readonly inode: string;
  readonly offset: number;
  /** A digest of the first `headBytes`, which are never none. */
  readonly head: string;
  readonly headBytes: number;
  /** A digest of the bytes just before `offset`. */
  readonly behind: string;
}

const digest = (bytes: Uint8Array): string => createHash("sha256").update(bytes).digest("base64url").slice(0, 16);

/** An open file, which stays the same file whatever happens to its name. */
export class LogFile {
  private constructor(
    private readonly handle: FileHandle,
    readonly inode: string,
  ) {}

  /** Undefined if there is none. */
  static async open(path: string): Promise<LogFile | undefined> {
    // Opening a pipe would otherwise wait for a writer.
    const handle = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch((error: NodeJS.ErrnoException) => {
      if (error.code === "ENOENT") return undefined;
      throw new TocsinError("unprocessable", `Cannot open ${path} (${error.code}). Let the broker's user read it.`);
    });
    if (!handle) return undefined;
    const stats = await handle.stat();
    if (stats.isFile()) return new LogFile(handle, String(stats.ino));
    await handle.close();
    throw new TocsinError("unprocessable", `${path} is not a regular file. Give the path of one log file.`);
  }

  stat(): Promise<Stats> {
    return this.handle.stat();
  }

  async read(offset: number, length: number): Promise<Buffer> {
    const buffer = Buffer.allocUnsafe(length);
    const { bytesRead } = await this.handle.read(buffer, 0, length, offset);
    return buffer.subarray(0, bytesRead);
  }

  head(): Promise<Buffer> {
    return this.read(0, markBytes);
  }

  behind(offset: number): Promise<Buffer> {
    return this.read(Math.max(0, offset - markBytes), Math.min(offset, markBytes));
  }

  /** Made from bytes in hand, since the file may have been truncated since they were read. */
  place(offset: number, head: Buffer, behind: Buffer): Place {
    const marks = { head: digest(head), headBytes: head.length, behind: digest(behind.subarray(-markBytes)) };
    return { inode: this.inode, offset, ...marks };
  }

  async beginsLike(place: Place): Promise<boolean> {
    return digest(await this.read(0, place.headBytes)) === place.head;
  }

  /** The bytes that mark the place, if this file has them. */
  async marks(place: Place): Promise<{ head: Buffer; behind: Buffer } | undefined> {
    const [head, behind] = await Promise.all([this.head(), this.behind(place.offset)]);
    const same = digest(head.subarray(0, place.headBytes)) === place.head && digest(behind) === place.behind;
    return same ? { head, behind } : undefined;
  }

  close(): Promise<void> {
    return this.handle.close();
  }
}
