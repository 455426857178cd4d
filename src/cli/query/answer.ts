import type { Client } from "../../client/index.js";
import type { Query, QueryAnswer } from "../../protocol/query.js";
import { harmless, warn } from "../terminal.js";
import type { Item } from "./columns.js";

function caveatsOf({ missing, warnings }: QueryAnswer): string[] {
  const sites = missing.map(({ site, since, reason }) => {
    const which = since === null ? "" : ` after ${since}`;
    return `Incomplete: events from ${site}${which} may not have arrived (${reason}).`;
  });
  return [...sites, ...warnings].map(harmless);
}

/** All the items that a query asks for, a page at a time. What the answer lacks is said on standard error. */
export async function* itemsOf(client: Client, query: Query): AsyncGenerator<Item[]> {
  let wanted = query.first ?? query.last ?? query.limit ?? Number.POSITIVE_INFINITY;
  const caveats = new Set<string>();
  // With `last`, the pages come newest first.
  const later: Item[][] = [];
  for await (const page of client.history.pages<Item>(query)) {
    for (const caveat of caveatsOf(page)) caveats.add(caveat);
    if (page.items.length === 0) break;
    if (query.last === undefined) yield page.items.slice(0, wanted);
    else later.unshift(page.items.slice(-wanted));
    wanted -= page.items.length;
    if (wanted <= 0) break;
  }
  yield* later;
  for (const caveat of caveats) warn(caveat);
}
