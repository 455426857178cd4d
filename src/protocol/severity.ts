import { severity } from "./event.js";

/** The word for each four numbers, from 1. */
export const severityBands = ["trace", "debug", "info", "warning", "error", "critical"] as const;

const words = new Map(
  Object.entries({
    ...{ trace: 1, debug: 5, info: 9, informational: 9, notice: 10, warn: 13, warning: 13, err: 17, error: 17 },
    ...{ crit: 21, critical: 21, fatal: 21, alert: 22, emerg: 23, emergency: 23 },
  }),
);

/** A severity as a person writes it: a number, or a word in any case. */
export function parseSeverity(text: string): number | undefined {
  const level = /^\d+$/.test(text) ? Number(text) : (words.get(text.toLowerCase()) ?? 0);
  return level >= 1 && level <= severity.highest ? level : undefined;
}

export function severityWord(level: number = severity.absent): string {
  return severityBands[(level - 1) >> 2] ?? "trace";
}
