import type { TocsinError } from "../../protocol/problem.js";
import type { Distribution, EntityState, Figures, LiveState } from "../../protocol/resources/entity.js";
import type { TraceKind } from "../../protocol/tracing/trace.js";
import type { Duration } from "../options.js";

/** Who may learn of an entity. */
export interface TraceAccess {
  /** The only roles that may find and track it. */
  allow?: string[] | undefined;
  /** Encrypts its traces, for these `reader` keys alone. */
  readers?: string[] | undefined;
}

export interface TraceOptions extends TraceAccess {
  /** Between pings. Default 5s. */
  interval?: Duration | undefined;
  /** Default `ready`. */
  state?: LiveState | undefined;
  /** The `secret` of a key from `traceKey()`. Default: a new one. */
  key?: string | undefined;
  collections?: string[] | undefined;
  /** Default `tree`. */
  distribution?: Distribution | undefined;
  /** Of its topic, after which it has exited. Default: as long as it runs. */
  lifetime?: Duration | undefined;
  /** How long the broker may speak for it. It is renewed half way. Default 24h. */
  delegation?: Duration | undefined;
  /** Asked at each ping, which goes unanswered unless this is true. */
  isAlive?: (() => boolean) | undefined;
  /** Hears why it could not register again. It keeps trying. */
  onError?: ((error: TocsinError) => void) | undefined;
}

export interface TrackOptions {
  collection?: string | undefined;
  /** Default: `state` alone. Each entity's current state comes first in any case. */
  kinds?: TraceKind[] | undefined;
  /** The `secret` of a key from `traceKey()`, with which to read confidential traces. */
  key?: string | undefined;
  /** Takes only traces on topics that this key made. */
  owner?: string | undefined;
  /** Hears of each trace that fails a check, and so is not given. */
  onRefused?: ((error: TocsinError) => void) | undefined;
  /** Ends the loop, without an error. */
  signal?: AbortSignal | undefined;
}

export interface Trace {
  entity: string;
  broker: string;
  /** `gone`: it was deleted, or may no longer be tracked. */
  kind: TraceKind | "gone";
  time: string;
  state?: EntityState | undefined;
  since?: string | undefined;
  reason?: string | undefined;
  exitStatus?: number | undefined;
  figures?: Figures | undefined;
  /** Whose signature was checked: the entity's, its broker's under its delegation, its broker's alone, or none. */
  signer: "entity" | "delegate" | "broker" | "none";
  confidential?: boolean;
  topic?: { id: string; descriptor: string; owner: string; collections: string[]; expires: string } | undefined;
}

export interface TraceKey {
  /** Keep this private. */
  secret: string;
  /** Its public halves: as the owner of an entity's topic, and as a reader of confidential traces. */
  owner: string;
  reader: string;
}
