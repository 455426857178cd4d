import { z } from "zod";
import { limits } from "../limits.js";
import { channelPattern, filter, name, rate } from "./fields.js";
import { subscriptionSpec } from "./subscription.js";

export const actions = ["publish", "subscribe", "query", "manage"] as const;

/** Built in. Whoever has it may do anything, as the holder of `auth.adminToken` may. */
export const adminRole = "tocsin.admin";

const permission = z.strictObject({
  actions: z.array(z.enum(actions)).min(1),
  channels: z.array(channelPattern).min(1).max(limits.rolePermissions).describe("Names, or patterns."),
  filter: filter.optional().describe("Only the events that match this."),
});

const permissions = z.array(permission).max(limits.rolePermissions);

const quotas = z.strictObject({
  publish: rate.optional().describe("Events that all of its holders together may publish."),
  subscriptions: z.int().min(0).optional().describe("Subscriptions that its holders together may own."),
  connections: z.int().min(0).optional().describe("Streams, MQTT sessions and waiting pulls open at once."),
});

export const roleSpec = z.strictObject({
  rank: z.int().optional().describe("The higher is the stronger. Default 0."),
  allow: permissions,
  deny: permissions.optional().describe("Wins over every allow, of every role that the caller has."),
  quotas: quotas.optional(),
  subscriptions: z
    .record(name, subscriptionSpec.omit({ sink: true, paused: true }))
    .optional()
    .describe("What its holders consume, by name."),
  home: name.optional().describe("The broker that keeps its subscriptions. Default: this one."),
});

export type Action = (typeof actions)[number];
export type Permission = z.infer<typeof permission>;
export type Quotas = z.infer<typeof quotas>;
export type RoleSpec = z.infer<typeof roleSpec>;

export interface RoleStatus {
  /** Those that its holders have open at this broker. */
  connections: number;
  /** The broker that keeps its subscriptions, and their names. */
  home: string;
  subscriptions: string[];
}
