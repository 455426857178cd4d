import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Client, EventRecord } from "../../client/index.js";
import { matchesPattern } from "../../protocol/names.js";
import { timeOf } from "../format.js";
import { useLive } from "../live.js";
import { Empty, Panel, Shown } from "../parts/panel.js";
import { useSession } from "../session.js";
import { EventTable, placeOf, publishCommand } from "./event-table.js";

export interface Selected {
  readonly channel: string;
  readonly filter: string | undefined;
}

interface Newest {
  readonly records: readonly EventRecord[];
  readonly askedAt: number;
  /** More came since the last look than are kept. */
  readonly isRacing: boolean;
}

const kept = 100;
const mostChannels = 10;
const overlapMs = 2000;

/** The period is given as an age, so that the browser's clock need not agree with the broker's. */
async function queried(
  client: Client,
  selected: Selected,
  since: number | undefined,
  signal: AbortSignal,
): Promise<EventRecord[]> {
  const from = since === undefined ? "1h ago" : `${Math.round(performance.now() - since) + overlapMs}ms ago`;
  return (await client.history.query({ ...selected, clock: "arrival", from, last: kept }, { signal })).items;
}

/** For a role that may subscribe and not query: the ends of the channels. */
async function read(client: Client, { channel, filter }: Selected): Promise<EventRecord[]> {
  const channels = (await client.list("channels")).filter(({ name }) => matchesPattern(channel, name));
  const pages = channels
    .slice(0, mostChannels)
    .map(({ name, status }) => client.read(name, { filter, after: Math.max(0, status.last - kept), limit: kept }));
  return (await Promise.all(pages)).flatMap(({ items }) => items);
}

function merged(before: Newest | undefined, found: readonly EventRecord[], askedAt: number): Newest {
  const known = new Set(before?.records.map(placeOf));
  const fresh = found.filter((record) => !known.has(placeOf(record)));
  const records = [...fresh, ...(before?.records ?? [])]
    .sort((a, b) => Date.parse(b.received) - Date.parse(a.received) || b.position - a.position)
    .slice(0, kept);
  return { records, askedAt, isRacing: before !== undefined && fresh.length >= kept };
}

/** The newest events, fetched each second. A storm costs the page and its link no more than a trickle does. */
export function Tail(selected: Selected): JSX.Element {
  const session = useSession();
  const { client } = session;
  const [pausedAt, setPausedAt] = useState<number>();
  const [held, setHeld] = useState<Newest>();
  const live = useLive<Newest>(
    "tail",
    async (before, signal) => {
      if (before && pausedAt) return before;
      const askedAt = performance.now();
      const found = session.may("query") ? queried(client, selected, before?.askedAt, signal) : read(client, selected);
      return merged(before, await found, askedAt);
    },
    1000,
  );
  const toggle = (): void => {
    setHeld(pausedAt ? undefined : live.data);
    setPausedAt(pausedAt ? undefined : Date.now());
  };
  const tools = (
    <>
      {!pausedAt && live.data?.isRacing && (
        <span class="quiet">Too many to show: these are the newest {kept}. History has them all.</span>
      )}
      <button type="button" class={pausedAt ? "primary" : undefined} onClick={toggle}>
        {pausedAt ? "Resume" : "Pause"}
      </button>
    </>
  );
  return (
    <Panel title={pausedAt ? `Paused at ${timeOf(pausedAt)}` : "Newest first"} tools={tools}>
      <Shown live={live}>
        {(newest) => {
          const { records } = held ?? newest;
          if (records.length > 0) return <EventTable records={records} byArrival />;
          return (
            <Empty command={publishCommand(selected.channel)}>No such event has come lately. To publish one:</Empty>
          );
        }}
      </Shown>
    </Panel>
  );
}
