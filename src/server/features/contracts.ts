import { contractRoutes } from "../../adapters/http/routes/contracts.js";
import { addContracts } from "../../broker/contracts/contracts.js";
import { networkOf } from "../../core/contracts/network.js";
import type { JetstreamSpec } from "../../protocol/cluster.js";
import { within } from "../../protocol/resources/check.js";
import { networkSpec } from "../../protocol/resources/network.js";
import { feature } from "../feature.js";
import { linksOf } from "./links.js";
import { itemsOf } from "./modes.js";

/** Contracts. It comes after the features that redirect or drop events, so that it marks those that are stored. */
export const contracts = feature({
  keys: { network: networkSpec.optional() },
  needRestart: ["network"],
  create(settings) {
    const { network = {} } = settings;
    const cluster = (settings as { store?: { jetstream?: JetstreamSpec } }).store?.jetstream;
    within(["network"], () => networkOf(network, true));
    return {
      kinds: (broker) => [addContracts(linksOf(broker), itemsOf(broker).items, network, cluster)],
      endpoints: () => ({ routes: contractRoutes() }),
    };
  },
});
