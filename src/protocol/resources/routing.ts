import { z } from "zod";
import { period } from "./fields.js";
import { brokerUrl } from "./link.js";

const weight = z.number().min(0).max(1000).optional();

const leafPart = z.enum(["agent", "alarms", "history", "mqtt", "multicast", "polls", "snmp", "syslog"]);
export type LeafPart = z.infer<typeof leafPart>;

/** The `routing` key of the config file. */
export const routingSpec = z.strictObject({
  class: z.enum(["gateway", "leaf"]).optional().describe("A leaf has one link, which it dials. Default gateway."),
  parts: z.array(leafPart).optional().describe("For a leaf: the only optional parts that it runs. Default: all."),
  advertise: brokerUrl.optional().describe("Where children reach it. Default: the address that it listens on."),
  capacity: z.int().min(1).optional().describe("The children that it is meant to have at most. Default 100."),
  weights: z
    .strictObject({ stress: weight, stretch: weight, cost: weight })
    .optional()
    .describe("At the root: what counts in the choice of a parent. Each is 1 by default."),
  rebalance: period.optional().describe("At the root: rebalance this often. Default: only on request."),
  patience: period.optional().describe("How long a silent child keeps the point of recovery back. Default 1h."),
});

export type RoutingSpec = z.infer<typeof routingSpec>;

/** Something that is asked of a neighbour, or by it. */
export interface InterestStatus {
  channel: string;
  filter?: string;
  template?: Record<string, unknown>;
  since: string;
}

export interface RoutingNeighbour {
  name: string | null;
  link: string;
  /** A parent is one that this broker dials. */
  role: "parent" | "child";
  state: "up" | "down";
  /** The brokers beyond it, for which it is the next hop. */
  beyond: string[];
  /** What it lets this broker draw, by its names. */
  offers: string[];
  /** The first 100 things that it draws from here, and how many there are. */
  wants: InterestStatus[];
  wantCount: number;
}

export interface TreeStatus {
  parent: string | null;
  /** From the root down to the parent. Empty at the root, and while it has no path there. */
  path: string[];
  /** Whom it turns to if its parent fails, in order. */
  standby: string[];
  /** From when it would recover events, were it to change its parent now. */
  settled: string;
  /** Changes of parent since it started. */
  moves: number;
}

export interface RoutingStatus {
  name: string;
  class: "gateway" | "leaf";
  neighbours: RoutingNeighbour[];
  /** Only in a dynamic tree. */
  tree?: TreeStatus;
  /** The subjects whose last values it keeps current. */
  watched: number;
}
