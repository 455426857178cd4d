import { z } from "zod";
import { limits } from "../limits.js";
import { condition } from "./contract.js";
import { name } from "./fields.js";

/** A mode's name, or its number from 1. */
export const mode = z.union([name, z.int().min(0)]);

export const itemSpec = z.strictObject({
  modes: z
    .union([z.array(mode).min(1).max(limits.itemModes), z.int().min(1).max(limits.itemModes)])
    .describe("Their names, or how many there are."),
  initial: mode.optional().describe("Default: the first."),
  contains: z.array(name).max(limits.modes).optional().describe("Other items of this broker."),
  follows: z
    .strictObject({
      link: name.optional(),
      entity: name.optional(),
      states: z.record(name, mode).optional().describe("The mode for each state. Default: the mode of its name."),
    })
    .optional()
    .describe("Take the mode from the state of a link or of a traced entity."),
});

export const watchSpec = z.strictObject({
  pre: condition.optional().describe("Must hold before the change. Default: post does not."),
  post: condition.describe("Must hold after it."),
  point: z.enum(["before", "after"]).optional().describe("Before or after the strategies apply. Default after."),
});

export type ItemSpec = z.infer<typeof itemSpec>;
export type WatchSpec = z.infer<typeof watchSpec>;

export interface ItemStatus {
  mode: string;
  since: string;
  /** The items that contain it. */
  within: string[];
}

/** An item of this broker or of a linked one, as last heard. */
export interface KnownItem {
  name: string;
  broker: string;
  mode: string;
  modes: string[];
  contains: string[];
  since: string;
}

export interface WatchStatus {
  /** Since the broker started. */
  notified: number;
  /** Why its conditions cannot be judged now. */
  error?: string;
}

/** The data of a `tocsin.mode.notified` event. */
export interface Transition {
  watch: string;
  point: "before" | "after";
  item: string;
  broker: string;
  from: string | null;
  to: string | null;
}
