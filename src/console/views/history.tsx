import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Client, EventRecord, Group, QueryAnswer } from "../../client/index.js";
import { parseMoment } from "../../protocol/moment.js";
import { formatDuration } from "../../protocol/units.js";
import { counted, timeOf } from "../format.js";
import { refresh, useLive } from "../live.js";
import { Choice } from "../parts/fields.js";
import { type Bar, Histogram } from "../parts/histogram.js";
import { Empty, Panel, Shown } from "../parts/panel.js";
import { More } from "../parts/table.js";
import { levelOf } from "../parts/tags.js";
import { go, type Params } from "../place.js";
import { sum } from "../pulse.js";
import { useSession } from "../session.js";
import { EventTable, publishCommand } from "./event-table.js";
import type { Selected } from "./tail.js";

const usualStart = "15m ago";
const periods = {
  "5m ago": "Last 5 minutes",
  "": "Last 15 minutes",
  "1h ago": "Last hour",
  "6h ago": "Last 6 hours",
  "24h ago": "Last 24 hours",
  "7d ago": "Last 7 days",
};
const [second, minute, hour] = [1000, 60_000, 3_600_000];
const bucketSizes = [
  1,
  10,
  50,
  200,
  second,
  5 * second,
  15 * second,
  minute,
  5 * minute,
  30 * minute,
  3 * hour,
  24 * hour,
];
const [mostBars, pageStep, mostShown] = [90, 100, 1000];

const iso = (ms: number): string => new Date(ms).toISOString();

export function Period({ params: { from, to } }: { params: Params }): JSX.Element {
  const options = to ? { ...periods, zoomed: "Zoomed" } : periods;
  return (
    <Choice label="Period" value={to ? "zoomed" : from} options={options} onValue={(from) => go({ from, to: "" })} />
  );
}

interface Counts extends Pick<QueryAnswer, "missing" | "warnings"> {
  readonly bars: Bar[];
  readonly everyMs: number;
  readonly from: number;
  readonly to: number;
}

async function count(
  client: Client,
  selected: Selected,
  from: number,
  to: number,
  signal: AbortSignal,
): Promise<Counts> {
  const fits = (size: number): boolean => (to - from) / size <= mostBars;
  const everyMs = bucketSizes.find(fits) ?? Math.ceil((to - from) / mostBars);
  const query = { ...selected, from: iso(from), to: iso(to), every: `${everyMs}ms`, groupBy: ["severitynumber"] };
  const { items, missing, warnings } = await client.history.query<Group>(query, { signal });
  const bars: Bar[] = [];
  for (let start = from - (from % everyMs); start < to; start += everyMs) {
    const groups = items.filter(({ time }) => Date.parse(time ?? "") === start);
    const grave = groups.filter(({ key }) => ["bad", "error"].includes(levelOf(Number(key[0])).tone));
    const total = (some: Group[]): number => sum(some, (group) => group.count);
    bars.push({
      from: Math.max(from, start),
      to: Math.min(to, start + everyMs),
      count: total(groups),
      grave: total(grave),
    });
  }
  return { bars, everyMs, from, to, missing, warnings };
}

function Records({ selected, counts }: { selected: Selected; counts: Counts }): JSX.Element {
  const { client } = useSession();
  const [last, setLast] = useState(pageStep);
  const query = { ...selected, from: iso(counts.from), to: iso(counts.to), last };
  const page = useLive<QueryAnswer<EventRecord>>(
    query,
    (_, signal) => client.history.query(query, { signal }),
    Number.POSITIVE_INFINITY,
  );
  useEffect(() => setLast(pageStep), [counts.from, counts.to]);
  const total = sum(counts.bars, (bar) => bar.count);
  return (
    <Panel title="Newest first">
      <Shown live={page}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty command={publishCommand(selected.channel)}>No event of this period matches.</Empty>
          ) : (
            <>
              <EventTable records={items.toReversed()} />
              <More
                shown={items.length}
                total={total}
                onMore={last < mostShown ? () => setLast(mostShown) : undefined}
              />
            </>
          )
        }
      </Shown>
    </Panel>
  );
}

/** A search is made once, and says for which period. */
export function History({ from = usualStart, to = "now", ...selected }: Selected & Params): JSX.Element {
  const { client } = useSession();
  const live = useLive<Counts>(
    [selected, from, to],
    (_, signal) => count(client, selected, parseMoment(from, Date.now()), parseMoment(to, Date.now()), signal),
    Number.POSITIVE_INFINITY,
  );
  const zoom = (start: number, end: number): void =>
    go({ from: iso(Math.max(0, start)), to: iso(Math.min(end, Date.now())) });
  return (
    <Shown live={live}>
      {(counts) => {
        const span = counts.to - counts.from;
        const tools = (
          <>
            <button type="button" onClick={() => zoom(counts.from - 2 * span, counts.to + 2 * span)}>
              Zoom out
            </button>
            <button type="button" onClick={refresh}>
              Search again
            </button>
          </>
        );
        const total = counted(
          sum(counts.bars, (bar) => bar.count),
          "event",
        );
        return (
          <div class="stack">
            {counts.missing.slice(0, 5).map(({ site, since, reason }) => (
              <p key={site} class="notice warn">
                Events from {site} may be missing{since && ` after ${timeOf(since)}`}: {reason}.
              </p>
            ))}
            {counts.missing.length > 5 && (
              <p class="notice warn">So may those of {counted(counts.missing.length - 5, "more site")}.</p>
            )}
            {counts.warnings.map((warning) => (
              <p key={warning} class="notice warn">
                {warning}
              </p>
            ))}
            <Panel title={`${total} from ${timeOf(counts.from)} to ${timeOf(counts.to)}`} tools={tools}>
              <Histogram bars={counts.bars} each={formatDuration(counts.everyMs)} onZoom={zoom} />
            </Panel>
            <Records selected={selected} counts={counts} />
          </div>
        );
      }}
    </Shown>
  );
}
