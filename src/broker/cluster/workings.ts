import type { Channels } from "../channels.js";
import type { Log } from "../log/log.js";
import type { Space } from "../log/space.js";
import type { Runtime } from "../runtime.js";
import type { Registry } from "../subscriptions/registry.js";
import type { SubscriptionsKind } from "../subscriptions/subscriptions-kind.js";

/** The parts of a broker between which a cluster moves work. */
export interface Workings {
  readonly runtime: Runtime;
  readonly log: Log;
  readonly channels: Channels;
  readonly registry: Registry;
  readonly kind: SubscriptionsKind;
  readonly space: Space;
}
