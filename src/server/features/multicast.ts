import { GroupsKind } from "../../adapters/multicast/groups-kind.js";
import { groupRoutes } from "../../adapters/multicast/routes.js";
import { feature } from "../feature.js";

/** The `groups` kind, and the routes by which members join. */
export const multicast = feature({
  create() {
    let groups: GroupsKind;
    return {
      kinds(broker) {
        groups = new GroupsKind(broker);
        return [groups];
      },
      endpoints: () => ({ routes: groupRoutes(groups) }),
    };
  },
});
