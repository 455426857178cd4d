import { formatSize } from "../../protocol/units.js";
import { counted } from "../views/table.js";
import type { Source } from "./source.js";

const largeBytes = 4 * 1024 * 1024;
const eraseLine = "\r\x1b[K";

/** Shows on standard error how far a large input has come: in place on a terminal, and now and then in a log. */
export class Progress {
  readonly #inPlace = process.stderr.isTTY;
  #dueAt = 0;

  constructor(
    private readonly verb: string,
    private readonly source: Source,
  ) {}

  show(events: number): void {
    const { size, bytesRead } = this.source;
    if ((size ?? bytesRead) < largeBytes || performance.now() < this.#dueAt) return;
    // A pipe may run for months, and its log should not fill with this.
    if (size === undefined && !this.#inPlace) return;
    this.#dueAt = performance.now() + (this.#inPlace ? 200 : 2000);
    const share = size
      ? `${Math.min(100, Math.floor((bytesRead / size) * 100))}% of ${formatSize(size)}`
      : formatSize(bytesRead);
    const line = `${this.verb}: ${share}, ${counted(events, "event")}`;
    process.stderr.write(this.#inPlace ? eraseLine + line : `${line}\n`);
  }

  end(): void {
    if (this.#inPlace && this.#dueAt > 0) process.stderr.write(eraseLine);
  }
}
