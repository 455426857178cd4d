import type { Path } from "./syntax.js";

/**
 * The text of the value at `path` in valid JSON, where JSON.parse is known to have found one.
 * As there, the last of two equal keys wins.
 */
export function textAt(json: string, path: Path): string {
  let at = skipBlank(json, 0);
  for (const step of path) at = typeof step === "number" ? itemAt(json, at, step) : memberAt(json, at, step);
  return json.slice(at, endOfValue(json, at)).trimEnd();
}

function itemAt(json: string, open: number, index: number): number {
  let at = open;
  for (let skipped = 0; skipped < index; skipped++) at = endOfValue(json, at + 1);
  return skipBlank(json, at + 1);
}

function memberAt(json: string, open: number, key: string): number {
  let found = open;
  for (let at = open; json[at] === "{" || json[at] === ","; ) {
    const start = skipBlank(json, at + 1);
    const end = endOfString(json, start);
    const written = json.slice(start + 1, end - 1);
    const value = skipBlank(json, json.indexOf(":", end) + 1);
    if ((written.includes("\\") ? JSON.parse(`"${written}"`) : written) === key) found = value;
    at = endOfValue(json, value);
  }
  return found;
}

/** Where the comma or bracket that follows a value stands. */
function endOfValue(json: string, start: number): number {
  let depth = 0;
  let at = start;
  while (at < json.length) {
    const char = json[at];
    if (char === "{" || char === "[") depth++;
    else if (char === "}" || char === "]" ? depth-- === 0 : char === "," && depth === 0) break;
    at = char === '"' ? endOfString(json, at) : at + 1;
  }
  return at;
}

function endOfString(json: string, open: number): number {
  let at = open + 1;
  while (at < json.length && json[at] !== '"') at += json[at] === "\\" ? 2 : 1;
  return at + 1;
}

function skipBlank(json: string, start: number): number {
  let at = start;
  while (json.charCodeAt(at) <= 32) at++;
  return at;
}
