import { z } from "zod";
import { distribution, liveStates, names, readers, traceKey } from "../resources/entity.js";

export const access = z.object({ allow: names.optional(), readers: readers.optional() });
export const liveState = z.enum(liveStates);

/** What an entity chooses for itself as it registers. */
export const settings = access.extend({
  state: liveState.default("ready"),
  key: traceKey.optional(),
  collections: names.default([]),
  distribution: distribution.default("tree"),
});
export type Settings = z.infer<typeof settings>;
