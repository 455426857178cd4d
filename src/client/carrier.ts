import type { PublishResult } from "../protocol/event.js";
import type { PublishFrame, Refused, Stored } from "../protocol/frames.js";
import { messageOf, TocsinError } from "../protocol/problem.js";
import { type Http, pathOf } from "./http.js";
import type { Stream } from "./stream.js";

export type Outcome = Stored | Refused;

/** Takes batches to the broker. */
export interface Carrier {
  /** The broker honours batch numbers: a batch may leave before those that it follows are answered. */
  readonly numbered: boolean;
  readonly ready: boolean;
  /** Each batch is answered once. One whose fate is unknown is refused as `unavailable`. */
  send(frame: PublishFrame, lines: string, answer: (outcome: Outcome) => void): void;
}

export function streamCarrier(stream: Stream): Carrier {
  const unanswered = new Map<string, (outcome: Outcome) => void>();
  stream.answers.add((header) => {
    if (header.op !== "stored" && header.op !== "refused") return;
    const key = `${header.channel} ${header.batch}`;
    const answer = unanswered.get(key);
    unanswered.delete(key);
    answer?.(header);
  });
  stream.listeners.add({
    down(cause) {
      const answers = [...unanswered.values()];
      unanswered.clear();
      const { problem } = new TocsinError("unavailable", cause.message);
      for (const answer of answers) answer({ problem, early: true });
    },
  });
  return {
    numbered: true,
    get ready() {
      return stream.up;
    },
    send(frame, lines, answer) {
      unanswered.set(`${frame.channel} ${frame.batch}`, answer);
      stream.send(frame, lines);
    },
  };
}

/** The broker knows a repeated request by its events' ids. */
export function httpCarrier(http: Http): Carrier {
  const headers = { "content-type": "application/x-ndjson" };
  return {
    numbered: false,
    ready: true,
    send({ channel, calls }, body, answer) {
      http.json<PublishResult>("POST", pathOf("channels", channel, "events"), { body, headers }).then(
        // Only the count is known. It is enough, since calls that share a request are all new or all repeated.
        ({ first, duplicates }) => answer({ first, repeated: [...Array(duplicates).keys()], rejected: [] }),
        (error: unknown) => {
          const { problem } = error instanceof TocsinError ? error : new TocsinError("unavailable", messageOf(error));
          let item = problem.item ?? Number.POSITIVE_INFINITY;
          for (const [call, count] of calls.entries()) {
            if (item < count) return answer({ problem: { ...problem, item }, call });
            item -= count;
          }
          answer({ problem });
        },
      );
    },
  };
}
