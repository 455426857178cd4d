import { itemSpans, memberSpan, type Span } from "../../protocol/json-text.js";
import { TocsinError } from "../../protocol/problem.js";
import { quote } from "../../protocol/wording.js";
import type { Facts } from "../log/draft.js";

/** A field's value as text; undefined when it is absent or null. */
export type Field = (event: Facts) => string | undefined;

type Step = string | number;

const step = /\.([^.[\]\s]+)|\[(\d{1,9})\]|\["([^"]*)"\]|\['([^']*)'\]/y;

/** An attribute's name, or a path such as `data.varbinds[0].value` or `data["a.b"]`. */
export function compileField(path: string): Field {
  if (path === "severitynumber") return (event) => String(event.severity);
  const steps = parsePath(path);
  return (event) => {
    let value: unknown = event.event;
    for (const key of steps) {
      if (typeof value !== "object" || value === null || !Object.hasOwn(value, key)) return undefined;
      if (Array.isArray(value) !== (typeof key === "number")) return undefined;
      value = (value as Record<Step, unknown>)[key];
    }
    if (value === undefined || value === null) return undefined;
    if (typeof value === "string") return value;
    // Parsing may have rounded anything else.
    return Number.isSafeInteger(value) ? String(value) : exactText(event.text, steps);
  };
}

function parsePath(path: string): Step[] {
  const [root = ""] = /^[a-z0-9]*/.exec(path) ?? [];
  const steps: Step[] = [root];
  let at = root.length;
  while (root === "data" && at < path.length) {
    step.lastIndex = at;
    const [whole, key, index, doubleQuoted, singleQuoted] = step.exec(path) ?? [];
    if (whole === undefined) break;
    steps.push(key ?? doubleQuoted ?? singleQuoted ?? Number(index));
    at += whole.length;
  }
  if (root !== "" && at === path.length) return steps;
  throw new TocsinError(
    "invalid",
    `${quote(path)} is not a field. Write an attribute such as subject, or a path such as data.message or data.items[0].`,
  );
}

function exactText(text: string, steps: readonly Step[]): string | undefined {
  let span: Span | undefined = { start: 0, end: text.length };
  for (const key of steps) {
    span = typeof key === "number" ? [...itemSpans(text, span.start)][key] : memberSpan(text, key, span.start);
    if (span === undefined) return undefined;
  }
  return text.slice(span.start, span.end);
}
