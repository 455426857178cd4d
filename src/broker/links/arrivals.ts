import { type Imported, streamKey } from "../../core/link/batch.js";
import { addPage, admitOnce, type Page, pageOf } from "../../core/link/pages.js";
import type { Stream } from "../../core/log/draft.js";
import { RangeSet } from "../../core/log/range-set.js";
import { TocsinError } from "../../protocol/problem.js";
import type { BrokerApi, Published, Writer } from "../api.js";
import { Serial } from "../serial.js";

const cachedOrigins = 20_000;

/** Where one origin's events have been stored. */
interface Home {
  /** Nearly always one. A cycle or a change of parent can bring the same events under another name. */
  readonly channels: string[];
  /** Settles once `channels` is durable. */
  listed: Promise<void> | undefined;
  /** Settles after the latest commit that did not have to look at other channels. */
  writing: Promise<unknown> | undefined;
  readonly turns: Serial;
  users: number;
}

/** A run of events that are of one origin, within one page, and bound for one channel. */
export interface Run {
  readonly channel: string;
  readonly drafts: readonly Imported[];
}

/** Stores what links bring, each event once in the whole broker, whichever link brings it and under whatever name. */
export class Arrivals {
  readonly #homes = new Map<string, Home | Promise<Home>>();
  #ownEpochs: Set<string> | undefined;

  constructor(private readonly broker: BrokerApi) {}

  /** In order. Resolves with how many were new. After a failure the same may be given again. */
  async store(runs: readonly Run[], publisher: string): Promise<number> {
    const commits: Promise<number>[] = [];
    /** By channel: whether the run before got as far as its commit. If not, the next must not pass it. */
    const reached = new Map<string, { value: boolean }>();
    const held: Home[] = [];
    try {
      for (const { channel, drafts } of runs) {
        const { stream, seq } = (drafts[0] as Imported).origin;
        this.#ownEpochs ??= new Set(this.broker.epochs.map(({ id }) => id));
        if (this.#ownEpochs.has(stream.epoch)) continue;
        const key = streamKey(stream);
        const found = this.#home(key);
        const home = found instanceof Promise ? await found : found;
        home.users++;
        held.push(home);
        if (!home.channels.includes(channel)) {
          home.channels.push(channel);
          void this.#list(key, home);
        }
        if (home.listed) await home.listed.catch(() => this.#list(key, home));

        const [before, own] = [reached.get(channel), { value: false }];
        reached.set(channel, own);
        const name = `origin ${key} ${pageOf(seq)}`;
        const record = (elsewhere: RangeSet[]): Promise<Published> => {
          const advance: Writer<Page>["advance"] = (saved = []) => {
            if (before?.value === false) throw new TocsinError("unavailable", "Earlier events were not stored.");
            own.value = true;
            const { page, fresh } = admitOnce(saved, drafts, elsewhere);
            return { state: page, drafts: fresh };
          };
          return this.broker.channels.record(channel, drafts, publisher, { name, unique: true, advance });
        };
        const isAlone = home.channels.length === 1;
        const commit = isAlone
          ? record([])
          : home.turns.run(async () => record([await this.#elsewhere(home, channel, name, pageOf(seq))]));
        const accepted = commit.then((published) => published.accepted);
        const ended = accepted.catch(() => undefined);
        commits.push(accepted);
        if (isAlone) home.writing = ended;
        else await ended;
      }
      return (await Promise.all(commits)).reduce((sum, count) => sum + count, 0);
    } finally {
      await Promise.allSettled(commits);
      for (const home of held) home.users--;
    }
  }

  /** What is durable here of these pages of an origin. */
  async stored(stream: Stream, pages: Iterable<number>): Promise<RangeSet> {
    const key = streamKey(stream);
    const { channels } = await this.#home(key);
    const stored = new RangeSet();
    for (const page of pages) {
      for (const channel of channels)
        addPage(stored, page, await this.broker.channels.writerState<Page>(channel, `origin ${key} ${page}`));
    }
    return stored;
  }

  async #elsewhere(home: Home, channel: string, writer: string, page: number): Promise<RangeSet> {
    await home.writing;
    const stored = new RangeSet();
    for (const other of home.channels)
      if (other !== channel) addPage(stored, page, await this.broker.channels.writerState<Page>(other, writer));
    return stored;
  }

  #list(key: string, home: Home): Promise<void> {
    const listed = this.broker.state.save({ changes: () => [[rowOf(key), JSON.stringify(home.channels)]] }).then(() => {
      if (home.listed === listed) home.listed = undefined;
    });
    home.listed = listed;
    return listed;
  }

  #home(key: string): Home | Promise<Home> {
    const known = this.#homes.get(key);
    if (known) return known;
    if (this.#homes.size >= cachedOrigins) {
      for (const [old, home] of this.#homes)
        if (!(home instanceof Promise) && home.users === 0) this.#homes.delete(old);
    }
    const loading = this.broker.state.read(rowOf(key)).then(
      ([row]) => {
        const channels = JSON.parse(row?.[1] ?? "[]") as string[];
        const home: Home = { channels, listed: undefined, writing: undefined, turns: new Serial(), users: 0 };
        this.#homes.set(key, home);
        return home;
      },
      (error: unknown) => {
        this.#homes.delete(key);
        throw error;
      },
    );
    this.#homes.set(key, loading);
    return loading;
  }
}

const rowOf = (key: string): string => `link/origin/${key}/`;
