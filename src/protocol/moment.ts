import { TocsinError } from "./problem.js";
import { parseTime } from "./time.js";
import { parseDuration } from "./units.js";
import { quote } from "./wording.js";

const earliest = parseTime("0000-01-01T00:00:00Z");

/** Milliseconds since 1970 for an RFC 3339 time, a date (in UTC), `now`, or the like of `2h ago`. */
export function parseMoment(text: string, now: number): number {
  if (text === "now") return now;
  if (text.endsWith(" ago")) return Math.max(earliest, Math.round(now - parseDuration(text.slice(0, -4).trim())));
  const ms = parseTime(text.length === 10 ? `${text}T00:00:00Z` : text);
  if (!Number.isNaN(ms)) return ms;
  throw new TocsinError(
    "invalid",
    `${quote(text)} is not a time. Write it like 2030-01-31T09:00:00Z, 2030-01-31, 2h ago or now.`,
  );
}
