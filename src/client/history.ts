import { memberText, splitArray } from "../protocol/json-text.js";
import { limits } from "../protocol/limits.js";
import type { Query, QueryAnswer } from "../protocol/query.js";
import type { Resource } from "../protocol/resources/resource.js";
import type { SessionScope, SessionSpec, SessionStatus } from "../protocol/resources/session.js";
import { type Http, pathOf } from "./http.js";
import { parseRecord, type ReadRecord } from "./records.js";

export interface QueryOptions {
  /** Cancels the query, on the broker too. */
  signal?: AbortSignal | undefined;
}

type Session = Resource<SessionSpec, SessionStatus>;

const asKeys = (query: Query | string): Query => (typeof query === "string" ? { text: query } : query);

/** Questions about stored events. Each item has `text`, its exact JSON. */
export class History {
  readonly #http: Http;

  constructor(http: Http) {
    this.#http = http;
  }

  /** One page of the answer to a query, in its JSON or its text form. */
  async query<Item = ReadRecord>(query: Query | string, { signal }: QueryOptions = {}): Promise<QueryAnswer<Item>> {
    const ask = { body: JSON.stringify(asKeys(query)), patienceMs: limits.queryMs, signal };
    const text = await this.#http.text("POST", "/v1/query", ask);
    const member = <Value>(name: string): Value => JSON.parse(memberText(text, name) ?? "null");
    const items = splitArray(memberText(text, "items") ?? "[]").map((item) => parseRecord<Item>(item));
    return { items, next: member("next"), missing: member("missing"), warnings: member("warnings") };
  }

  /** Every page, each asked for when the one before has been taken. */
  async *pages<Item = ReadRecord>(query: Query | string, options?: QueryOptions): AsyncGenerator<QueryAnswer<Item>> {
    for (let keys = asKeys(query); ; ) {
      const page = await this.query<Item>(keys, options);
      yield page;
      if (page.next === null) return;
      keys = { ...keys, after: page.next };
    }
  }

  /** The text of a backup, as it comes. */
  backup({ signal }: QueryOptions = {}): AsyncIterable<string> {
    return this.#http.chunks("GET", "/v1/backup", { patienceMs: 60_000, signal });
  }

  /** Begins a session at the broker's present time. */
  open(session: string, scope: SessionScope): Promise<Session> {
    return this.#http.json("POST", pathOf("sessions", session, "open"), { body: JSON.stringify(scope) });
  }

  close(session: string): Promise<Session> {
    return this.#http.json("POST", pathOf("sessions", session, "close"));
  }

  /** A session's events, in order of time. */
  async *replay<Data = unknown>(session: string, options?: QueryOptions): AsyncGenerator<ReadRecord<Data>> {
    for await (const { items } of this.pages<ReadRecord<Data>>({ session }, options)) yield* items;
  }
}
