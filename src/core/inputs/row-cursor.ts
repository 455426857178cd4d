/** Ids that were passed over, from and to inclusive, and the time until which they are watched for. */
export type Gap = readonly [from: bigint, to: bigint, until: number];

/** How far a table has been read. A row can commit after one with a higher id, so what was skipped is remembered. */
export interface RowCursor {
  readonly last: bigint;
  /** In order, which is also oldest first. */
  readonly gaps: readonly Gap[];
}

/** Below every id that a table is expected to hold. */
export const beforeAllRows = -(2n ** 63n) + 1n;

/** The cursor once these ids, in ascending order, have been read. New gaps are watched until `until`. */
export function afterRows(cursor: RowCursor, ids: readonly bigint[], until: number): RowCursor {
  const gaps: Gap[] = [];
  let index = 0;
  const cutOut = (start: bigint, to: bigint, time: number): void => {
    let from = start;
    for (let id = ids[index]; id !== undefined && id <= to; id = ids[++index]) {
      if (id > from) gaps.push([from, id - 1n, time]);
      if (id >= from) from = id + 1n;
    }
    if (from <= to) gaps.push([from, to, time]);
  };
  for (const gap of cursor.gaps) cutOut(...gap);
  const highest = ids.at(-1) ?? cursor.last;
  if (highest <= cursor.last) return { last: cursor.last, gaps };
  cutOut(cursor.last + 1n, highest, until);
  return { last: highest, gaps };
}

/** Call only with the time at which a complete look into the gaps began: time alone, as while down, closes none. */
export function afterLook(cursor: RowCursor, began: number): RowCursor {
  return { last: cursor.last, gaps: cursor.gaps.filter(([, , until]) => until > began) };
}
