import { severity } from "../../protocol/event.js";

/** Each word stands for its number and those up to the next word's. */
const levels: readonly (readonly [string, number])[] = [
  ["trace", 1],
  ["debug", 5],
  ["info", severity.absent],
  ["warning", 13],
  ["error", severity.error],
  ["critical", severity.critical],
];

export const severityWords: ReadonlyMap<string, number> = new Map([
  ...levels,
  ["warn", 13],
  ["fatal", severity.critical],
]);

export function severityWord(level: number = severity.absent): string {
  return levels.findLast(([, from]) => level >= from)?.[0] ?? "trace";
}
