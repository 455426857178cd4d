import { readFileSync } from "node:fs";
import { whyUnreadable } from "../server/file-errors.js";

/** The secret in a file that `tocsin trace-key` made. */
export function readTraceKey(path: string): string {
  let text: string;
  try {
    text = readFileSync(path, "utf8").trim();
  } catch (error) {
    throw new Error(`${path} cannot be read: ${whyUnreadable(error)} To make a key: tocsin trace-key ${path}`);
  }
  if (/^[\w-]{43}$/.test(text)) return text;
  throw new Error(`${path} does not hold a trace key. Make one with tocsin trace-key and a new file.`);
}
