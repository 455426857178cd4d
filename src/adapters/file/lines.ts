import { utf8Text } from "../../core/events/decode.js";

export const encodings = ["utf-8", "utf-16le", "utf-16be", "latin1"] as const;
export type Encoding = (typeof encodings)[number];

export interface Line {
  readonly text: string;
  /** Where it begins in the bytes. */
  readonly at: number;
  readonly truncated: boolean;
}

export interface Splitting {
  readonly encoding: Encoding;
  readonly maxLine: number;
  /** The bytes begin inside a line that was cut short. */
  readonly skipping: boolean;
  /** No more will come, so a last line with no end is whole. */
  readonly final: boolean;
}

/** From a file's first bytes. Text holds no NUL, so one gives UTF-16 away even with no mark. */
export function detectEncoding([a, b]: Uint8Array): Encoding {
  if ((a === 0xff && b === 0xfe) || (a !== 0 && b === 0)) return "utf-16le";
  return (a === 0xfe && b === 0xff) || (a === 0 && b !== undefined && b !== 0) ? "utf-16be" : "utf-8";
}

/** The whole lines in `bytes`, less blank ones, and how many bytes they used. A line ends at LF, CR or both. */
export function splitLines(bytes: Buffer, how: Splitting): { lines: Line[]; used: number; skipping: boolean } {
  const { encoding } = how;
  const width = encoding.startsWith("utf-16") ? 2 : 1;
  const length = bytes.length - (bytes.length % width);
  const maxLine = how.maxLine - (how.maxLine % width);
  const unitAt = (at: number): number =>
    width === 1 ? (bytes[at] as number) : encoding === "utf-16le" ? bytes.readUInt16LE(at) : bytes.readUInt16BE(at);
  const lines: Line[] = [];
  let { skipping } = how;
  let start = 0;
  const emit = (end: number, truncated: boolean): void => {
    const text = decode(bytes.subarray(start, end), encoding, truncated).replace(/^\ufeff/, "");
    if (/\S/.test(text)) lines.push({ text, at: start, truncated });
  };
  for (let at = 0; at < length; at += width) {
    const unit = unitAt(at);
    if (unit === 0x0a || unit === 0x0d) {
      if (!skipping && at > start) emit(at, false);
      skipping = false;
      start = at + width;
    } else if (skipping || (unit === 0 && at === start)) {
      // A writer that does not append leaves NULs where its file was truncated.
      start = at + width;
    } else if (at - start === maxLine) {
      emit(at, true);
      skipping = true;
      start = at + width;
    }
  }
  if (!how.final) return { lines, used: start, skipping };
  if (start < length) emit(length, false);
  return { lines, used: length, skipping };
}

function decode(bytes: Buffer, encoding: Encoding, cut: boolean): string {
  if (encoding === "latin1") return bytes.toString("latin1");
  if (encoding !== "utf-8") return new TextDecoder(encoding).decode(bytes, { stream: cut });
  if (!cut) return utf8Text(bytes) ?? bytes.toString("latin1");
  try {
    // A stream holds back the character that the cut went through.
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes, { stream: true });
  } catch {
    return bytes.toString("latin1");
  }
}
