import { formatTime } from "../../protocol/time.js";
import type { Budget } from "./budget.js";
import { compareKeys, type Key } from "./keys.js";
import { bucketOf, type Item } from "./operator.js";
import type { Grouping } from "./plan.js";

export interface Period {
  readonly from: number;
  readonly to: number;
}

/** Spans of one group share one `group` object. */
export interface Span extends Period {
  readonly group: Key;
}

/** One group in one bucket. Spans are added in the order of their starts. */
class Cover {
  count = 0;
  once = 0;
  twice = 0;
  longest = 0;
  /** Up to where the time so far is covered once, and twice. */
  #onceTo = Number.NEGATIVE_INFINITY;
  #twiceTo = Number.NEGATIVE_INFINITY;

  constructor(
    readonly key: Key,
    readonly time: number,
    readonly period: Period,
  ) {}

  add(span: Period): void {
    const from = Math.max(span.from, this.period.from);
    const to = Math.min(span.to, this.period.to);
    const sharedTo = Math.min(to, this.#onceTo);
    this.count++;
    this.longest = Math.max(this.longest, to - from);
    this.once += Math.max(0, to - Math.max(from, this.#onceTo));
    this.twice += Math.max(0, sharedTo - Math.max(from, this.#twiceTo));
    this.#onceTo = Math.max(this.#onceTo, to);
    this.#twiceTo = Math.max(this.#twiceTo, sharedTo);
  }
}

/** For how much of a period each group had spans open: buckets in order, and within each the worst group first. */
export function coverage(
  spans: readonly Span[],
  period: Period,
  { fields, everyMs }: Grouping,
  budget: Budget,
): Item[] {
  const groups = new Map<Key, Map<number, Cover>>();
  for (const span of spans) {
    const covers = groups.get(span.group) ?? new Map<number, Cover>();
    groups.set(span.group, covers);
    let time = everyMs === undefined ? period.from : bucketOf(Math.max(span.from, period.from), everyMs);
    do {
      const end = everyMs === undefined ? period.to : time + everyMs;
      if (!covers.has(time)) {
        budget.spend(500);
        covers.set(
          time,
          new Cover(span.group, time, { from: Math.max(time, period.from), to: Math.min(end, period.to) }),
        );
      }
      covers.get(time)?.add(span);
      time = end;
    } while (time < span.to);
  }
  const all = [...groups.values()].flatMap((covers) => [...covers.values()]);
  if (all.length === 0 && everyMs === undefined && fields.length === 0) all.push(new Cover([], period.from, period));
  all.sort((a, b) => a.time - b.time || b.once - a.once || compareKeys(a.key, b.key));
  return all.map(({ key, time, count, once, twice, longest, period: { from, to } }) => ({
    key,
    time: everyMs === undefined ? undefined : formatTime(time),
    count,
    seconds: once / 1000,
    overlapSeconds: twice / 1000,
    longestSeconds: longest / 1000,
    availability: once === 0 ? 1 : 1 - once / (to - from),
  }));
}
