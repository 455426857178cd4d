// JSON is taken apart here as text, never as values, so that 9007199254740993 and 1.10 stay as they were written.

function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
  return at + 1;
}

/** The members of a valid JSON object by key, or the items of an array by index. Empty for any other value. */
export function partsOf(json: string): Map<string, string> {
  const parts = new Map<string, string>();
  if (json[0] !== "{" && json[0] !== "[") return parts;
  let key: string | undefined;
  let start = 1;
  let depth = 0;
  for (let at = 1; at < json.length; at++) {
    const character = json[at];
    if (character === '"') at = endOfString(json, at) - 1;
    else if (character === "{" || character === "[") depth++;
    else if (depth > 0) depth -= character === "}" || character === "]" ? 1 : 0;
    else if (character === ":") {
      key = JSON.parse(json.slice(start, at)) as string;
      start = at + 1;
    } else if (character === "," || character === "}" || character === "]") {
      const value = json.slice(start, at).trim();
      if (value !== "") parts.set(key ?? String(parts.size), value);
      start = at + 1;
    }
  }
  return parts;
}

/** A JSON object from members whose values are JSON already. Those without a value are left out. */
export function objectText(members: Iterable<readonly [key: string, json: string | undefined]>): string {
  const present = [...members].filter(([, json]) => json !== undefined);
  return `{${present.map(([key, json]) => `${JSON.stringify(key)}:${json}`).join(",")}}`;
}

/** A value as a person would read it: a string without its quotes, nothing for null, anything else as JSON. */
export function plainText(json: string | undefined): string {
  if (json === undefined || json === "null") return "";
  return json[0] === '"' ? (JSON.parse(json) as string) : json;
}
