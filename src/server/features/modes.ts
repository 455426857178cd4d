import { modeRoutes } from "../../adapters/http/routes/contracts.js";
import type { BrokerApi } from "../../broker/api.js";
import { Gossip } from "../../broker/modes/gossip.js";
import { Items } from "../../broker/modes/items.js";
import { ItemsKind } from "../../broker/modes/items-kind.js";
import { WatchesKind } from "../../broker/modes/watches-kind.js";
import { feature } from "../feature.js";
import { linksOf } from "./links.js";

const byBroker = new WeakMap<BrokerApi, ItemsKind>();

/** For a feature that is listed after this one, from its `kinds` on. */
export function itemsOf(broker: BrokerApi): ItemsKind {
  const found = byBroker.get(broker);
  if (found === undefined) throw new Error("A feature that uses items must be listed after modes.");
  return found;
}

/** Configuration items, their modes, and the watches on them. */
export const modes = feature({
  create: () => ({
    kinds(broker) {
      const [links, items] = [linksOf(broker), new Items(broker)];
      const kind = new ItemsKind(items);
      links.add(new Gossip(links, items, kind));
      byBroker.set(broker, kind);
      return [kind, new WatchesKind(items)];
    },
    endpoints: (broker) => ({ routes: modeRoutes(itemsOf(broker).items) }),
  }),
});
