import { distribution } from "../resources/entity.js";
import type { Delegation } from "./topic.js";
import { type TraceKind, traceKinds } from "./trace.js";

/** `/Constrained/{event type}/{constrainer}/{allowed actions}/{distribution}/{topic id}/{kind}` */
export interface Constrained {
  /** The broker that alone may publish on it. */
  readonly constrainer: string;
  readonly distribution: Delegation["distribution"];
  readonly topic: string;
  readonly kind: TraceKind;
}

export function formatConstrained({ constrainer, distribution, topic, kind }: Constrained): string {
  return `/Constrained/Traces/${constrainer}/PublishOnly/${distribution}/${topic}/${kind}`;
}

export function parseConstrained(text: string): Constrained | undefined {
  const [, constrainer, spread, topic, last] =
    /^\/Constrained\/Traces\/([\w.-]+)\/PublishOnly\/(\w+)\/([\da-f]{32})\/(\w+)$/.exec(text) ?? [];
  const kind = traceKinds.find((each) => each === last);
  const reach = distribution.options.find((each) => each === spread);
  return constrainer && topic && kind && reach ? { constrainer, distribution: reach, topic, kind } : undefined;
}

/** A constrained topic is the `subject` of events on the channel of its kind. */
export const channelOf = (kind: TraceKind): string => `tocsin.traces.${kind}`;

/** Whether it may cross a link in this direction. `up` is toward the broker that was dialled. */
export const spreads = (reach: Constrained["distribution"], way: "up" | "down"): boolean =>
  reach === "tree" || reach === way;
