import { z } from "zod";
import type { TypesKind } from "../../../broker/types/types-kind.js";
import { typeSpec } from "../../../protocol/resources/type.js";
import { asJson, json, type Route, route } from "../route.js";

const version = typeSpec.extend({ version: z.string(), registered: z.string() });

export function typeRoutes(types: TypesKind): Route[] {
  return [
    route({
      method: "GET",
      path: "/v1/types/{name}/versions",
      id: "typeVersions",
      summary: "List the versions of a type, oldest first",
      action: "query",
      scope: "token",
      answers: { 200: ["Each with its schema.", asJson(z.object({ items: z.array(version) }))] },
      handle: ({ params }) => json({ items: types.get(params.name).versions }),
    }),
  ];
}
