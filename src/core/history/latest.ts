import type { Budget } from "./budget.js";
import { compareMarks, type Held, keep, markOf, type Row, weightOf } from "./row.js";

/** The later of an event that is held and one that is offered. */
export function later(held: Held | undefined, row: Row, at: number, arrival: boolean, budget: Budget): Held {
  if (held && at < held.mark.at) return held;
  const mark = markOf(row, at, arrival);
  if (held && compareMarks(mark, held.mark) < 0) return held;
  const entry = keep(row);
  budget.spend(weightOf(entry) - (held ? weightOf(held.entry) : 0));
  return { mark, entry };
}
