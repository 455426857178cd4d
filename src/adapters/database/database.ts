import type { Gap } from "../../core/inputs/row-cursor.js";

export const queryTimeoutMs = 30_000;
/** Leaves room in an event for its envelope. */
export const longestRow = 1000 * 1024;

/** The cursor's value as text, and the row as JSON: null when it is longer than `longestRow`. */
export type Row = readonly [id: string | null, json: string | null];

/** What is read, in SQL that both SQLite and PostgreSQL take. */
export interface Selection {
  /** For a FROM clause, in which the table or query is named `polled`. */
  readonly from: string;
  readonly cursor: string;
  /** WHERE, ORDER BY and LIMIT. */
  readonly rest: string;
}

/** A database that is only read. It connects when first asked, and again after a failure. */
export interface Database {
  /** Names it for people, with no secret. */
  readonly label: string;
  select(selection: Selection): Promise<Row[]>;
  /** Also ends a `select` under way. */
  close(): Promise<void>;
}

const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** Only quoted names and integers are put into the SQL. */
export class Selections {
  readonly #from: string;
  readonly #cursor: string;

  constructor({ table = "", query }: { table?: string | undefined; query?: string | undefined }, cursor: string) {
    // The line break ends a comment in which the query may end.
    const source = query ? `(${query.trim().replace(/;$/, "")}\n)` : table.split(".").map(quoted).join(".");
    this.#from = `${source} AS polled`;
    this.#cursor = `polled.${quoted(cursor)}`;
  }

  highest(): Selection {
    return this.#select(`${this.#cursor} IS NOT NULL ORDER BY ${this.#cursor} DESC LIMIT 1`);
  }

  after(id: bigint, limit: number): Selection {
    return this.#select(`${this.#cursor} > ${id} ORDER BY ${this.#cursor} LIMIT ${limit}`);
  }

  /** In no order, which lets the database look each gap up in its index. */
  within(gaps: readonly Gap[], limit: number): Selection {
    const values = gaps.map(([from, to]) => `(${from}, ${to})`).join(", ");
    const where = `${this.#cursor} BETWEEN gap.column1 AND gap.column2 LIMIT ${limit}`;
    return { ...this.#select(where), from: `(VALUES ${values}) AS gap CROSS JOIN ${this.#from}` };
  }

  #select(where: string): Selection {
    return { from: this.#from, cursor: this.#cursor, rest: `WHERE ${where}` };
  }
}
