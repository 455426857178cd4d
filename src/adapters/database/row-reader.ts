import { createHash } from "node:crypto";
import type { InputContext, SampleContext } from "../../broker/inputs/input.js";
import { buildDraft, withDataText } from "../../core/events/build.js";
import { afterLook, afterRows, beforeAllRows, type RowCursor } from "../../core/inputs/row-cursor.js";
import type { Draft } from "../../core/log/draft.js";
import { TocsinError } from "../../protocol/problem.js";
import { quote } from "../../protocol/wording.js";
import { connectionFault } from "../network/destination.js";
import { type Database, type Selection, Selections } from "./database.js";

const mostGaps = 1000;
const page = { least: 8, most: 1024, bytes: 4 * 1024 * 1024 };

/** Stored with the events. Ids are text, since JSON's numbers would round them. */
interface Checkpoint {
  readonly format: "database/1";
  readonly source: string;
  readonly last: string;
  readonly gaps: readonly (readonly [from: string, to: string, until: number])[];
}

export interface Polling {
  readonly table?: string | undefined;
  readonly query?: string | undefined;
  readonly cursor: string;
  readonly from: "earliest" | "latest" | bigint;
  readonly lateMs: number;
}

interface Found {
  readonly id: bigint;
  readonly json: string | null;
}

export function rowEnvelope(
  table: string | undefined,
  { site, name }: SampleContext,
): { type: string; subject: string } {
  return { type: "tocsin.database.row", subject: `${site}/${table ?? name}` };
}

/** Turns the new rows of a table or query into events, a page at a time. */
export class RowReader {
  cursor: RowCursor | undefined;
  readonly #selections: Selections;
  /** Changes with what is read, whose ids then mean something else. */
  readonly #source: string;
  #pageRows = page.least;

  constructor(
    private readonly database: Database,
    private readonly options: Polling,
    private readonly context: InputContext,
  ) {
    const { table, query, cursor } = options;
    this.#selections = new Selections(options, cursor);
    const identity = JSON.stringify([database.label, table, query, cursor]);
    this.#source = createHash("sha256").update(identity).digest("hex").slice(0, 12);
  }

  /** Whether there may be more at once. */
  async step(): Promise<boolean> {
    const before = this.cursor ?? (await this.#begin());
    const { clock } = this.context.broker;
    const limit = this.#pageRows;
    const began = clock.now().wall;
    const late = before.gaps.length === 0 ? [] : await this.#select(this.#selections.within(before.gaps, limit));
    const found = [...late, ...(await this.#select(this.#selections.after(before.last, limit + 1)))];
    // The row after a full page was read only to see that it does not repeat the last id.
    const rows = this.#fitting(found.slice(0, late.length + limit));
    const more = rows.length < found.length || late.length === limit;
    const looked = late.length < limit && rows.length >= late.length;
    const ids = rows.map(({ id }) => id);
    const { last, gaps } = afterRows(
      looked ? afterLook(before, began) : before,
      ids,
      clock.now().wall + this.options.lateMs,
    );
    const next = { last, gaps: gaps.slice(-mostGaps) };
    if (rows.length > 0) {
      await this.#save(
        next,
        rows.map((row) => this.#draft(row)),
      );
    }
    this.cursor = next;
    this.context.count("late", Math.min(late.length, rows.length));
    this.context.count("gaps-abandoned", gaps.length - next.gaps.length);
    return more;
  }

  async #begin(): Promise<RowCursor> {
    const saved = await this.context.checkpoint<Checkpoint>();
    if (saved?.format === "database/1" && saved.source === this.#source) {
      return {
        last: BigInt(saved.last),
        gaps: saved.gaps.map(([from, to, until]) => [BigInt(from), BigInt(to), until]),
      };
    }
    const { from } = this.options;
    // Also shows a cursor that is no integer, which SQLite would compare without complaint.
    const [highest] = await this.#select(this.#selections.highest());
    const start = from === "latest" ? highest?.id : from === "earliest" ? undefined : from;
    const cursor = { last: start ?? beforeAllRows, gaps: [] };
    await this.#save(cursor, []);
    return cursor;
  }

  /** In ascending order. */
  async #select(selection: Selection): Promise<Found[]> {
    const rows = await this.database.select(selection).catch((error: unknown) => {
      throw new TocsinError("unavailable", `Cannot read ${this.database.label}: ${connectionFault(error)}`);
    });
    const seen = new Set<string>();
    const found = rows.map(([id, json]) => {
      if (id === null || !/^-?\d+$/.test(id) || seen.has(id)) {
        const fault = `${quote(this.options.cursor)} holds ${quote(id)}${id !== null && seen.has(id) ? " twice" : ""}`;
        throw new TocsinError("invalid", `The column ${fault}. Set cursor to a column of unique, growing integers.`);
      }
      seen.add(id);
      return { id: BigInt(id), json };
    });
    return found.sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  /** The first rows that fit in a page. The next page is sized by them. */
  #fitting(rows: Found[]): Found[] {
    let bytes = 0;
    const fitting = rows.filter(({ json }) => {
      bytes += json?.length ?? 0;
      return bytes <= page.bytes;
    });
    if (bytes > page.bytes) this.#pageRows = Math.max(page.least, fitting.length);
    else if (rows.length >= this.#pageRows) this.#pageRows = Math.min(page.most, this.#pageRows * 2);
    return fitting;
  }

  #draft({ id, json }: Found): Draft {
    const { context, options } = this;
    const envelope = { id: `${this.#source}-${id}`, ...rowEnvelope(options.table, context) };
    let reason = "It is too large for an event.";
    try {
      if (json !== null) return withDataText(envelope, json, context.defaults());
    } catch (error) {
      if (!(error instanceof TocsinError)) throw error;
      reason = error.message;
    }
    context.fault("truncated", `Only the id of row ${id} was kept. ${reason}`);
    return buildDraft({ ...envelope, data: { [options.cursor]: String(id), truncated: true } }, context.defaults());
  }

  async #save({ last, gaps }: RowCursor, drafts: readonly Draft[]): Promise<void> {
    const checkpoint: Checkpoint = {
      format: "database/1",
      source: this.#source,
      last: String(last),
      gaps: gaps.map(([from, to, until]) => [String(from), String(to), until]),
    };
    await this.context.publish(drafts, { checkpoint, skipRefused: true });
  }
}
