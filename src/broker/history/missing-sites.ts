import type { MissingSite } from "../../protocol/query.js";
import { formatTime } from "../../protocol/time.js";
import type { Links } from "../links/links.js";
import type { Neighbour } from "../links/neighbour.js";

/** What a query reads. */
export interface Reach {
  /** Channels that it reads, or would if they existed. */
  readonly channels: readonly string[];
  covers(channel: string): boolean;
  /** The end of its period, which is now at the latest. */
  readonly to: number;
}

/** A site says how complete it is only at each heartbeat, so one that keeps up always seems a little behind. */
const beatsOfSlack = 3;

/** Whether the link's `import` and `map` let any of its events into these channels. */
function feeds({ translation }: Neighbour, { channels, covers }: Reach): boolean {
  const any = translation.inward("any");
  return (
    (any !== undefined && covers(any)) ||
    channels.some((name) => translation.inward(translation.outward(name)) === name)
  );
}

function missingBeyond(neighbour: Neighbour, to: number, now: number): MissingSite[] {
  const { books } = neighbour.account;
  const name = neighbour.peer ?? neighbour.name;
  const offsetMs = books.offsetMs ?? 0;
  const slackMs = beatsOfSlack * (neighbour.meeting?.session.wire.timing.heartbeatMs ?? 0);
  const hops = new Map<string, number>();
  for (const site of books.below) hops.set(site.name, (hops.get(site.parent) ?? 1) + 1);
  const state = neighbour.isUp ? "up" : "down";
  const top = { name, state, completeTo: books.completeTo ?? 0, offsetMs: 0, backlog: books.backlog };
  return [top, ...books.below].flatMap((site) => {
    const since = site.completeTo - offsetMs - (site.offsetMs ?? 0);
    const isCutOff = !neighbour.isUp || site.state !== "up";
    if (since >= to || !(isCutOff || site.backlog || now - since > slackMs * (hops.get(site.name) ?? 1))) return [];
    const link = site === top || (neighbour.isUp && site.state === "down") ? "its link" : "a link on the way";
    const reason = isCutOff ? `${link} is down` : "it is catching up";
    return { site: site.name, since: site.completeTo > 0 ? formatTime(Math.floor(since)) : null, reason };
  });
}

/** The neighbours, and the sites below them, that have not confirmed that all they took in that period is here. */
export function missingSites(links: Links, reach: Reach): MissingSite[] {
  const now = links.broker.clock.now().wall;
  const feeding = [...links.neighbours.values()].filter((neighbour) => feeds(neighbour, reach));
  const sites = new Map(feeding.flatMap((each) => missingBeyond(each, reach.to, now)).map((each) => [each.site, each]));
  return [...sites.values()].sort((a, b) => (a.site < b.site ? -1 : 1));
}
