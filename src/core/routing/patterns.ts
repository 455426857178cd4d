import { isPattern } from "../../protocol/names.js";
import { covers, overlaps } from "../access/patterns.js";

/** A pattern on one side of a link, and what it is called on the other. Each has one `*`, or none. */
export type Rename = readonly [from: string, to: string];

/** Patterns for the channels that match both. Where one has several `*` and neither covers the other, `bound` stands in. */
export function intersect(wanted: string, bound: string): string[] {
  if (covers(bound, wanted)) return [wanted];
  if (covers(wanted, bound)) return [bound];
  if (!isPattern(wanted) || !isPattern(bound) || !overlaps(wanted, bound)) return [];
  const [a, b] = [wanted.split("*"), bound.split("*")] as [[string, string], [string, string]];
  if (a.length > 2 || b.length > 2) return [bound];
  const longer = (x: string, y: string): string => (x.length > y.length ? x : y);
  const [head, tail] = [longer(a[0], b[0]), longer(a[1], b[1])];
  const found = [`${head}*${tail}`];
  // site.oslo.* and *.alerts also share site.oslo.alerts, in which the head and the tail have the dot in common.
  for (let shared = 1; shared <= Math.min(head.length, tail.length); shared++) {
    const name = head + tail.slice(shared);
    if (covers(wanted, name) && covers(bound, name)) found.push(name);
  }
  return found;
}

/** What a pattern has in common with any of several. */
export function narrow(pattern: string, bounds: readonly string[]): string[] {
  return fewest(bounds.flatMap((bound) => intersect(pattern, bound)));
}

/** The names on the other side of a link of what a pattern matches on this. The first rule that fits a name counts. */
export function translate(pattern: string, rules: readonly Rename[]): string[] {
  const found: string[] = [];
  for (const [from, to] of rules) {
    const [head = "", tail = ""] = from.split("*");
    for (const part of intersect(pattern, from))
      found.push(to.replace("*", () => part.slice(head.length, part.length - tail.length)));
    if (covers(from, pattern)) return fewest(found);
  }
  return fewest([...found, pattern]);
}

/** Leaves out those that another covers. */
function fewest(patterns: readonly string[]): string[] {
  const distinct = [...new Set(patterns.map((pattern) => pattern.replace(/\*+/g, "*")))];
  return distinct.filter((inner) => !distinct.some((outer) => outer !== inner && covers(outer, inner)));
}
