import { GroupsKind } from "../../adapters/multicast/groups-kind.js";
import { multicastInput } from "../../adapters/multicast/input.js";
import { groupRoutes } from "../../adapters/multicast/routes.js";
import { feature } from "../feature.js";
import { linksOf } from "./links.js";

/** The `groups` kind, the routes by which members join, and the input by which a broker does. */
export const multicast = feature({
  create(_, host) {
    let groups: GroupsKind;
    return {
      plugin: { inputs: { multicast: multicastInput(host.outbound, (broker) => linksOf(broker).arrivals) } },
      kinds(broker) {
        groups = new GroupsKind(broker);
        return [groups];
      },
      endpoints: () => ({ routes: groupRoutes(groups) }),
    };
  },
});
