import { routingRoutes } from "../../adapters/http/routes/routing.js";
import { Routing } from "../../broker/routing/routing.js";
import { routingSpec } from "../../protocol/resources/routing.js";
import { feature } from "../feature.js";
import { linksOf } from "./links.js";

/** Interest, the dynamic tree, last values and causal order. It comes after every feature that admits events. */
export const routing = feature({
  keys: { routing: routingSpec.optional() },
  needRestart: ["routing.class", "routing.parts"],
  create(first) {
    let settings = first.routing ?? {};
    let listening: string | undefined;
    let made: Routing | undefined;
    return {
      kinds(broker) {
        // A reload cannot change the class: a gateway would be left with links that a leaf cannot have.
        made = new Routing(linksOf(broker), () => ({ advertise: listening, ...settings, class: first.routing?.class }));
        return [];
      },
      endpoints: () => ({ routes: made ? routingRoutes(made) : [] }),
      start(_, url) {
        // A broker that listens on every address does not know by which of them others can reach it.
        const { listen } = first as { listen?: unknown };
        if (!/^(?:0\.0\.0\.0|\[::\])?:/.test(String(listen))) listening = url;
        made?.tree.reload();
      },
      reload(next) {
        settings = next.routing ?? {};
        made?.tree.reload();
      },
    };
  },
});
