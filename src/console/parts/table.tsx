import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { grouped } from "../format.js";

export interface Column<Row> {
  readonly head: ComponentChildren;
  cell(row: Row): ComponentChildren;
  /** `main` takes the width that is left, `number` aligns right, and `extra` is left out on a narrow screen. */
  readonly class?: string;
}

interface Props<Row> {
  readonly rows: readonly Row[];
  readonly columns: readonly (Column<Row> | false)[];
  keyOf(row: Row): string;
  /** How many rows are drawn before more must be asked for. */
  readonly step?: number;
}

export function Table<Row>({ rows, columns, keyOf, step = 100 }: Props<Row>): JSX.Element {
  const [pages, setPages] = useState(1);
  const shown = columns.filter((column) => column !== false);
  return (
    <>
      <table>
        <thead>
          <tr>
            {shown.map((column, index) => (
              <th key={index} scope="col" class={column.class}>
                {column.head}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, pages * step).map((row) => (
            <tr key={keyOf(row)}>
              {shown.map((column, index) => (
                <td
                  key={index}
                  class={column.class}
                  data-head={typeof column.head === "string" ? column.head : undefined}
                >
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      <More shown={pages * step} total={rows.length} onMore={() => setPages(pages + 1)} />
    </>
  );
}

export function More({
  shown,
  total,
  onMore,
}: {
  shown: number;
  total: number;
  onMore?: (() => void) | undefined;
}): JSX.Element | null {
  if (shown >= total) return null;
  return (
    <p class="foot">
      The first {grouped(shown)} of {grouped(total)}.{" "}
      {onMore ? (
        <button type="button" onClick={onMore}>
          Show more
        </button>
      ) : (
        "Narrow the filter to see the rest."
      )}
    </p>
  );
}
