import { TocsinError } from "./problem.js";
import { quote } from "./wording.js";

export interface Rate {
  readonly count: number;
  readonly periodMs: number;
}

type Units = ReadonlyMap<string, number>;

const units = (table: Record<string, number>): Units => new Map(Object.entries(table));
const durations = units({ ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 });
const periods = units({ "/s": 1000, "/min": 60_000, "/h": 3_600_000, "/d": 86_400_000 });
const sizes = units({
  b: 1,
  kb: 1e3,
  mb: 1e6,
  gb: 1e9,
  tb: 1e12,
  kib: 2 ** 10,
  mib: 2 ** 20,
  gib: 2 ** 30,
  tib: 2 ** 40,
});

function measure(text: string, known: Units, advice: (amount: string) => string): [amount: number, unit: number] {
  const [, amount, name] =
    /^(\d{1,15}(?:\.\d+)?)([a-z/]*)$/.exec(text.replace(/(?<!\d) +| +(?!\d)/g, "").toLowerCase()) ?? [];
  const unit = known.get(name ?? "");
  if (amount !== undefined && unit !== undefined) return [Number(amount), unit];
  const fault = amount === undefined ? "is not a number with a unit" : "has no known unit";
  throw new TocsinError("invalid", `${quote(text)} ${fault}. Write ${advice(amount ?? "10")}.`);
}

/** Milliseconds. Parts add up, as in `1h30m`. */
export function parseDuration(text: string): number {
  if (text === "0") return 0;
  if (/\dM$/.test(text)) {
    throw new TocsinError("invalid", `${quote(text)} could be minutes or months. Write m for minutes, or use days.`);
  }
  let total = 0;
  for (const part of text.split(/(?<=[a-z])\s*(?=\d)/i)) {
    const [amount, unit] = measure(part, durations, (n) => `${n}ms, ${n}s, ${n}m, ${n}h or ${n}d`);
    total += amount * unit;
  }
  return total;
}

export function parseRate(text: string): Rate {
  const [count, periodMs] = measure(text, periods, (n) => `${n}/s, ${n}/min or ${n}/h`);
  if (count === 0)
    throw new TocsinError("invalid", `${quote(text)} would deliver nothing. Pause the subscription instead.`);
  if (!Number.isInteger(count)) {
    throw new TocsinError(
      "invalid",
      `${quote(text)} is not a whole number of events. Use a longer period, as in 30/min.`,
    );
  }
  return { count, periodMs };
}

/** Bytes. */
export function parseSize(text: string): number {
  const [amount, unit] = measure(text, sizes, (n) => `${n}KiB, ${n}MiB, ${n}MB or ${n}GB`);
  return Math.floor(amount * unit);
}

/** Bytes a second. Here case counts, since a bit and a byte differ by nothing else. */
export function parseBandwidth(text: string): number {
  const [, amount, prefix = "", unit] =
    /^(\d{1,15}(?:\.\d+)?) ?([kKMG]i?|[mg])?(bit\/s|b\/s|bps|B\/s)$/.exec(text.trim()) ?? [];
  const bytes = (Number(amount) * (sizes.get(`${prefix.toLowerCase()}b`) ?? Number.NaN)) / (unit === "B/s" ? 1 : 8);
  if (bytes >= 100) return bytes;
  const fault = Number.isNaN(bytes) ? "is not a bandwidth" : "is too little for a link";
  throw new TocsinError("invalid", `${quote(text)} ${fault}. Write 9.6kbit/s, 256kbit/s, 10Mbit/s or 32kB/s.`);
}

/** A duration for people, to two parts: `1.2s`, `5m30s`, `2d3h`. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Number(ms.toFixed(ms < 10 ? 1 : 0))}ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))}s`;
  const s = Math.round(ms / 1000);
  const pair = (big: number, bigUnit: string, small: number, smallUnit: string): string =>
    `${Math.floor(big)}${bigUnit}${small >= 1 ? `${Math.floor(small)}${smallUnit}` : ""}`;
  if (s < 3600) return pair(s / 60, "m", s % 60, "s");
  if (s < 86_400) return pair(s / 3600, "h", (s % 3600) / 60, "m");
  return pair(s / 86_400, "d", (s % 86_400) / 3600, "h");
}

export function formatSize(bytes: number): string {
  const step = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** step).toFixed(1))}${["B", "KiB", "MiB", "GiB", "TiB"][step]}`;
}
