import { tokenRoutes } from "../../adapters/http/routes/tokens.js";
import type { Access } from "../../broker/access/access.js";
import { RolesKind } from "../../broker/access/roles-kind.js";
import type { Part } from "../feature.js";

/** Roles and tokens. It is not in the list of features, since they are all given what it stands on. */
export function accessPart(access: Access): Part {
  return {
    kinds: (broker) => [new RolesKind(broker, access)],
    endpoints: () => ({ routes: tokenRoutes(access) }),
  };
}
