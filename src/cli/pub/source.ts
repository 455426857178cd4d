import { createReadStream, fstatSync, openSync, read } from "node:fs";
import { promisify } from "node:util";
import { whyUnreadable } from "../../server/file-errors.js";

export interface Source {
  /** For messages. */
  readonly name: string;
  /** Only a regular file has a size, and only it can be read twice. */
  readonly size: number | undefined;
  /** Bytes so far in the present reading. */
  readonly bytesRead: number;
  chunks(): AsyncIterable<Buffer>;
}

const chunkBytes = 256 * 1024;
const readInto = promisify(read);

class RegularFile implements Source {
  bytesRead = 0;
  /** What the first reading covered. The second keeps to it, so that lines added since do not go unchecked. */
  #span: { start: number; length: number } | undefined;

  constructor(
    readonly name: string,
    private readonly descriptor: number,
    readonly size: number,
  ) {}

  async *chunks(): AsyncGenerator<Buffer> {
    const span = this.#span;
    this.bytesRead = 0;
    for (;;) {
      const buffer = Buffer.allocUnsafe(Math.min(chunkBytes, span ? span.length - this.bytesRead : chunkBytes));
      const position = span ? span.start + this.bytesRead : null;
      const { bytesRead } = await readInto(this.descriptor, buffer, 0, buffer.length, position);
      if (bytesRead === 0) break;
      this.bytesRead += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
    if (span && this.bytesRead < span.length) throw new Error(`${this.name} was cut short while it was being sent.`);
    // A shell may hand over standard input with a part of it read already.
    const start = this.descriptor === 0 ? Math.max(0, this.size - this.bytesRead) : 0;
    this.#span ??= { start, length: this.bytesRead };
  }
}

class Pipe implements Source {
  readonly size = undefined;
  bytesRead = 0;

  constructor(
    readonly name: string,
    private readonly stream: AsyncIterable<Buffer>,
  ) {}

  async *chunks(): AsyncGenerator<Buffer> {
    for await (const chunk of this.stream) {
      this.bytesRead += chunk.length;
      yield chunk;
    }
  }
}

/** A path, or "-" for standard input. */
export function openSource(path: string): Source {
  const standard = path === "-" || path === "/dev/stdin";
  const name = standard ? "standard input" : path;
  try {
    const descriptor = standard ? 0 : openSync(path, "r");
    const stats = fstatSync(descriptor);
    if (stats.isDirectory()) throw Object.assign(new Error(), { code: "EISDIR" });
    if (stats.isFile()) return new RegularFile(name, descriptor, stats.size);
    return new Pipe(name, standard ? process.stdin : createReadStream(path, { fd: descriptor }));
  } catch (error) {
    throw new Error(`${name} cannot be read: ${whyUnreadable(error)}`);
  }
}
