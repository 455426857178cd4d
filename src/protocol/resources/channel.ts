import { z } from "zod";
import { type ReplicationStatus, replicationSpec } from "../cluster.js";
import { duration, period, size } from "./fields.js";

export const retentionSpec = z.strictObject({
  age: period.optional().describe("Remove events this long after they were received. Default 7d."),
  size: size.optional().describe("Remove the oldest events when the channel holds more JSON than this."),
  maxHold: duration.optional().describe("The longest that `expirytime` holds an event against `age`. Default 90d."),
  forwardOnly: z.boolean().optional().describe("Also remove an event once every subscription has had it."),
  spareOwed: z.boolean().optional().describe("Keep events that a subscription still owes. Default true."),
});

export const channelSpec = z.strictObject({
  retention: retentionSpec.optional(),
  replication: replicationSpec.optional().describe("In a cluster: how many copies, and where."),
  shared: z.boolean().optional().describe("Let subscriptions at linked brokers draw its events. Default false."),
  order: z
    .enum(["origin", "causal"])
    .optional()
    .describe("With causal, no event comes before its causes. Default origin."),
  lastValues: z
    .strictObject({
      refresh: period.optional().describe("How often those held here are checked with the parent. Default 1h."),
      fill: z.boolean().optional().describe("Also fetch those that nobody has read. Default false."),
    })
    .optional(),
  types: z
    .enum(["enforce", "warn", "ignore"])
    .optional()
    .describe("For an event that breaks its type. Default enforce."),
});

export type RetentionSpec = z.infer<typeof retentionSpec>;
export type ChannelSpec = z.infer<typeof channelSpec>;

/** Why a position no longer holds an event. */
export type HoleReason = "retention" | "expired" | "shed" | "damaged" | "deleted";

export interface ChannelStatus {
  /** The last position given; 0 before the first event. */
  last: number;
  events: number;
  /** The JSON of those events, before compression. */
  bytes: number;
  /** Events removed since the broker started. */
  removed: Partial<Record<HoleReason, number>>;
  replication?: ReplicationStatus;
  /** In a cluster: the broker that takes its events just now. */
  owner?: string;
}
