import { z } from "zod";
import type { NetworkStatus } from "../../protocol/resources/link.js";
import { asJson, json, type Route, route } from "../http/route.js";

const site = z.object({
  name: z.string(),
  parent: z.string().nullable(),
  state: z.enum(["up", "down", "unknown"]),
  lastContact: z.string().nullable(),
  backlog: z.int().nullable(),
  waiting: z.int(),
  clockOffsetMs: z.number().nullable(),
  completeTo: z.string().nullable(),
  lost: z.int(),
  change: z.enum(["reinstalled", "restored", "twin"]).optional(),
});

export function networkRoute(status: () => Promise<NetworkStatus>): Route {
  return route({
    method: "GET",
    path: "/v1/network",
    id: "getNetwork",
    summary: "The brokers that this one dials, and every site below it",
    action: "query",
    scope: "everything",
    answers: { 200: ["The sites.", asJson(z.object({ name: z.string(), sites: z.array(site) }))] },
    handle: async () => json(await status()),
  });
}
