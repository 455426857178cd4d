import { isUtf8 } from "node:buffer";
import { limits } from "../../protocol/limits.js";
import { formatSize } from "../../protocol/units.js";
import { quote } from "../../protocol/wording.js";

/** One event as it was written, and the line on which it starts. */
export interface Piece {
  readonly text: string;
  readonly line: number;
}

/** A fault in the input, at a line counted from 1. */
export class LineError extends Error {
  override readonly name = "LineError";

  constructor(
    readonly line: number,
    reason: string,
  ) {
    super(reason);
  }
}

const [tab, lf, cr, space, quoteMark, comma, colon, backslash] = [9, 10, 13, 32, 34, 44, 58, 92];
const [openArray, closeArray, openObject, closeObject] = [91, 93, 123, 125];
/** What joined files and old editors leave between events: a byte order mark, a record separator, Ctrl-Z. */
const residue = new Set([0xef, 0xbb, 0xbf, 0x1e, 0x1a]);

/** What may come next between events. All but `anything` are inside an array. */
type Expecting = "anything" | "event or end" | "event" | "comma or end";

/**
 * Cuts UTF-8 into events as it arrives, holding at most one of them. It takes any sequence of objects and arrays of
 * objects, which covers NDJSON and pretty-printed JSON. It finds where each event ends, and leaves parsing to others.
 */
export class Splitter {
  #line = 1;
  #afterCr = false;
  #expecting: Expecting = "anything";
  #arrayLine = 0;
  #eventLine = 0;
  /** The brackets that are open in the event being read. */
  readonly #open: number[] = [];
  #inString = false;
  #escaped = false;
  /** The last byte outside strings that was not white space. */
  #previous = 0;
  #parts: Buffer[] = [];
  #partBytes = 0;

  get line(): number {
    return this.#line;
  }

  /** The events that `chunk` completes. Those before a fault are yielded before it is thrown. */
  *push(chunk: Buffer): Generator<Piece> {
    let at = 0;
    while (at < chunk.length) {
      if (this.#open.length === 0) at = this.#findEvent(chunk, at);
      if (at === chunk.length) return;
      const end = this.#findEnd(chunk, at);
      this.#keep(chunk.subarray(at, end));
      if (this.#open.length === 0) yield this.#take();
      at = end;
    }
  }

  end(): void {
    if (this.#open.length > 0) throw this.#unclosed("the input ends");
    if (this.#expecting === "anything") return;
    throw new LineError(this.#arrayLine, 'The array that starts here has no closing "]". Is the input cut short?');
  }

  #findEvent(chunk: Buffer, from: number): number {
    for (let at = from; at < chunk.length; at++) {
      const byte = chunk[at] as number;
      const expecting = this.#expecting;
      if (this.#isBlank(byte) || (expecting === "anything" && residue.has(byte))) continue;
      if (byte === openObject && expecting !== "comma or end") {
        this.#expecting = expecting === "anything" ? "anything" : "comma or end";
        this.#eventLine = this.#line;
        return at;
      }
      if (byte === openArray && expecting === "anything") {
        this.#expecting = "event or end";
        this.#arrayLine = this.#line;
      } else if (byte === closeArray && expecting.endsWith("end")) this.#expecting = "anything";
      else if (byte === comma && expecting === "comma or end") this.#expecting = "event";
      else throw this.#stray(chunk.toString("utf8", at, at + 40));
    }
    return chunk.length;
  }

  #findEnd(chunk: Buffer, from: number): number {
    const open = this.#open;
    let at = from;
    while (at < chunk.length) {
      if (this.#inString) {
        at = this.#skipString(chunk, at);
        continue;
      }
      const byte = chunk[at++] as number;
      if (this.#isBlank(byte)) continue;
      if (byte === quoteMark) this.#inString = true;
      else if (byte === openObject || byte === openArray) {
        // Without this, a line that lacks its last brace would swallow those after it.
        if (open.length > 0 && !this.#valueIsDue()) throw this.#unclosed(`the bracket on line ${this.#line}`);
        open.push(byte);
      } else if (byte === closeObject || byte === closeArray) {
        open.pop();
        if (open.length === 0) return at;
      }
      this.#previous = byte;
    }
    return at;
  }

  #skipString(chunk: Buffer, from: number): number {
    let escaped = this.#escaped;
    let at = from;
    while (at < chunk.length) {
      const byte = chunk[at++] as number;
      if (byte === lf || byte === cr) {
        throw new LineError(this.#line, "A string is not closed on this line. Close it, or write a line break as \\n.");
      }
      if (escaped) escaped = false;
      else if (byte === backslash) escaped = true;
      else if (byte === quoteMark) {
        this.#inString = false;
        break;
      }
    }
    this.#escaped = escaped;
    return at;
  }

  #valueIsDue(): boolean {
    if (this.#open.at(-1) === openObject) return this.#previous === colon;
    return this.#previous === openArray || this.#previous === comma;
  }

  /** Also counts lines, which may end in LF, CRLF or CR. */
  #isBlank(byte: number): boolean {
    if (byte === cr || (byte === lf && !this.#afterCr)) this.#line++;
    this.#afterCr = byte === cr;
    return byte === space || byte === lf || byte === cr || byte === tab;
  }

  #keep(part: Buffer): void {
    this.#parts.push(part);
    this.#partBytes += part.length;
    // Indentation does not count against the limit on an event, so the bound here is looser.
    if (this.#partBytes <= limits.requestBytes / 2) return;
    const most = formatSize(limits.eventBytes);
    throw new LineError(this.#eventLine, `The event is larger than ${most}. Split it, or send a link to its data.`);
  }

  #take(): Piece {
    const bytes = this.#parts.length === 1 ? (this.#parts[0] as Buffer) : Buffer.concat(this.#parts);
    this.#parts = [];
    this.#partBytes = 0;
    if (!isUtf8(bytes)) throw new LineError(this.#eventLine, "The event is not UTF-8 text. Save the file as UTF-8.");
    return { text: bytes.toString(), line: this.#eventLine };
  }

  #unclosed(before: string): LineError {
    const reason = `The event that starts here is not valid JSON: a closing brace or other mark is missing before ${before}.`;
    return new LineError(this.#eventLine, reason);
  }

  #stray(text: string): LineError {
    const found = quote(text.split(/[\r\n]/)[0]);
    if (this.#expecting === "comma or end") {
      return new LineError(this.#line, `The array needs "," or "]" before ${found}.`);
    }
    if (text.startsWith(",") || (text.startsWith("]") && this.#expecting === "event")) {
      return new LineError(this.#line, "There is a comma too many. Commas go only between the events of an array.");
    }
    return new LineError(this.#line, `${found} is not an event. Write a JSON object, as in {"type":"link.down"}.`);
  }
}
