import type { Client } from "../../client/index.js";
import type { Section } from "../status-sections.js";
import { harmless } from "../terminal.js";
import { resourceTable } from "./resources.js";

export async function groupSection(client: Client): Promise<Section> {
  const groups = await client.list("groups");
  const remarks = groups.flatMap(({ name, status: { error, onUnicast } }) => [
    ...(error === undefined ? [] : [`${name} is down: ${error}`]),
    ...(onUnicast.length === 0 ? [] : [`${name} does not reach ${onUnicast.join(", ")} by multicast.`]),
  ]);
  const table = groups.length > 0 ? resourceTable("groups", groups) : "";
  return { json: { groups }, paragraphs: [table, remarks.map(harmless).join("\n")] };
}
