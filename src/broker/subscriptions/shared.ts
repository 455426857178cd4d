import type { ChannelsApi } from "../api.js";
import type { Catalog } from "../catalog.js";
import type { Log } from "../log/log.js";
import type { Runtime } from "../runtime.js";
import type { ReadTurns, Scheduler } from "./scheduler.js";

/** What all the subscriptions of one broker share. */
export interface Shared {
  readonly runtime: Runtime;
  readonly log: Log;
  readonly channels: ChannelsApi;
  readonly catalog: Catalog;
  readonly scheduler: Scheduler;
  readonly reads: ReadTurns;
}

/** How long to wait before the store is tried again. */
export const storeRetryMs = 1000;

/** Where one subscription's rows are in the state table. */
export const rowsRoot = "subscription/";
export const prefixOf = (name: string): string => `${rowsRoot}${name}/`;
export const historyPrefixOf = (name: string): string => `settled/${name}/`;
