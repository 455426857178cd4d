import { z } from "zod";
import { channelPattern, filter, time } from "./fields.js";

/** What opens a session. */
export const sessionScope = z.strictObject({
  channel: channelPattern,
  filter: filter.optional(),
  description: z.string().max(2000).optional(),
});

export const sessionSpec = sessionScope.extend({
  from: time,
  to: time.optional().describe("Not included. A session without it is open."),
});

export type SessionScope = z.infer<typeof sessionScope>;
export type SessionSpec = z.infer<typeof sessionSpec>;

export interface SessionStatus {
  state: "open" | "closed";
  seconds: number;
}
