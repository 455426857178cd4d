import type { Start } from "../protocol/resources/subscription.js";
import { type Http, pathOf, withQuery } from "./http.js";
import { parseRecord, type ReadRecord } from "./records.js";
import { backoff, isPassing, sleep } from "./waiting.js";

export interface TailOptions {
  filter?: string | undefined;
  /** Start after this position. */
  after?: number | undefined;
  /** Or at `latest` (the default), `earliest`, a time or a position. */
  from?: Start | undefined;
  /** Ends the loop, without an error. */
  signal?: AbortSignal | undefined;
}

/** The broker writes at least this often. */
const keepAliveMs = 15_000;

/** Follows a channel's server-sent events, and resumes after the last position that it saw. */
export async function* tail<Data>(
  http: Http,
  channel: string,
  { filter, after: start, from, signal: given }: TailOptions,
  stoppers: Set<() => void>,
): AsyncGenerator<ReadRecord<Data>, void> {
  const stopping = new AbortController();
  const { signal } = stopping;
  const stop = (): void => stopping.abort();
  if (given?.aborted) return;
  given?.addEventListener("abort", stop);
  stoppers.add(stop);
  const ask = { headers: { accept: "text/event-stream" }, patienceMs: keepAliveMs, signal };
  let after = start;
  try {
    for (let failures = 0; !signal.aborted; failures++) {
      const place = after === undefined ? { from: from ?? "latest" } : { after };
      const path = withQuery(pathOf("channels", channel, "events"), { ...place, filter });
      let partial = "";
      try {
        for await (const chunk of http.chunks("GET", path, ask)) {
          failures = 0;
          const messages = (partial + chunk).split("\n\n");
          partial = messages.pop() as string;
          for (const message of messages) {
            if (signal.aborted) return;
            for (const line of message.split("\n")) {
              if (line.startsWith("id: ")) after = Number(line.slice(4));
              else if (line.startsWith("data: ")) yield parseRecord<ReadRecord<Data>>(line.slice(6));
            }
          }
        }
      } catch (error) {
        if (!signal.aborted && !isPassing(error)) throw error;
      }
      await sleep(backoff(failures), signal);
    }
  } finally {
    given?.removeEventListener("abort", stop);
    stoppers.delete(stop);
  }
}
