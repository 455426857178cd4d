import { z } from "zod";
import { limits } from "../limits.js";
import { parseBandwidth, parseRate } from "../units.js";
import { probability, quantity } from "./contract.js";
import { channelPattern, checked, duration, name, size } from "./fields.js";

export interface Capacity {
  readonly perSecond: number;
  readonly unit: "bytes" | "events";
}

export function parseCapacity(text: string): Capacity {
  if (!/^[\d. ]*\//.test(text)) return { perSecond: parseBandwidth(text), unit: "bytes" };
  const { count, periodMs } = parseRate(text);
  return { perSecond: (1000 * count) / periodMs, unit: "events" };
}

const traits = {
  latency: quantity(duration).optional().describe("What it adds with nothing queued."),
  availability: probability.optional(),
  capacity: checked(parseCapacity, "2Mbit/s").optional().describe("A bandwidth, or a rate of events."),
  cost: z.number().min(0).max(1e9).optional().describe("Of using it. Default 1."),
  within: name.optional().describe("The processor or connection that contains it."),
};

const few = (named: object): boolean => Object.keys(named).length <= limits.networkResources;
const tooMany = `there may be at most ${limits.networkResources}.`;

/** What contracts are planned on. */
export const networkSpec = z.strictObject({
  processors: z
    .record(
      name,
      z.strictObject({ ...traits, holds: z.boolean().optional().describe("It can hold a replica of a channel.") }),
    )
    .refine(few, tooMany)
    .optional(),
  connections: z
    .record(
      name,
      z.strictObject({
        between: z.array(name).length(2).optional().describe("Two processors. Without them, it only contains others."),
        ...traits,
      }),
    )
    .refine(few, tooMany)
    .optional(),
  envelope: size.optional().describe("What an event has beside its data. Default 512B."),
  admit: z.array(channelPattern).optional().describe("The neighbours that may reserve here. Default: all."),
});

export type NetworkSpec = z.infer<typeof networkSpec>;
export type Traits = z.infer<z.ZodObject<typeof traits>>;
