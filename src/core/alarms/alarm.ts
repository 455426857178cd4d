import type { AlarmEnding, AlarmState, Transition } from "../../protocol/alarm.js";
import { limits } from "../../protocol/limits.js";
import { detached } from "../events/excerpt.js";
import type { Facts } from "../log/draft.js";
import type { Entry } from "../log/entry.js";
import { type AlarmAction, compareStamps, type Stamp } from "./action.js";
import { AlarmFacts } from "./alarm-facts.js";
import type { AlarmPolicy } from "./settings.js";

export interface Note {
  readonly id: string;
  readonly by: string;
  readonly at: number;
  readonly comment?: string | undefined;
}

/** What few alarms have. It is part of the stored format, as JSON. */
interface Rarities {
  ended?: AlarmEnding | undefined;
  expirytime?: number | undefined;
  /** Each severity that it has since come down from, with the last event at it. */
  highs?: { severity: number; stamp: Stamp }[] | undefined;
  acknowledged?: (Note & { severity: number; seen: Stamp }) | undefined;
  /** It was closed elsewhere at this event, when there were newer ones here already. */
  closedAt?: Stamp | undefined;
  /** The latest acknowledgement or its withdrawal, even if it no longer counts. */
  decided?: Pick<AlarmAction, "id" | "at" | "seen">;
  /** When an acknowledgement was last undone. */
  reopened?: number | undefined;
  closed?: Note | undefined;
  comments?: Note[] | undefined;
  /** The times at the origin of its latest raises and clears, and when the last of them arrived here. */
  changes?: number[] | undefined;
  changed?: number | undefined;
  flapping?: "unannounced" | "announced" | undefined;
  /** What was last announced is out of date, whatever the severity: it has stopped flapping, for one. */
  outdated?: true | undefined;
  /** An inhibition held it when it was last looked at, and the end of that inhibition's `wait`. */
  inhibited?: true | undefined;
  notBefore?: number | undefined;
}

type Saved = [
  string,
  number,
  string,
  number,
  number,
  number,
  number,
  number,
  number,
  number,
  number,
  number,
  number,
  number,
  string,
  Rarities,
];

export const none: readonly never[] = [];

/** One `alarmkey`: what its events and its operators have made of it, and what has been announced of it. */
export class AlarmRecord {
  /** Its latest event: where it is, where and when it entered, and when it arrived here. */
  channel = "";
  position = 0;
  site = "";
  received = 0;
  seq = 0;
  arrived = 0;
  /** The event that raised it. */
  firstReceived = 0;
  firstSeq = 0;
  severity = 0;
  count = 0;
  /** The severity last announced and the highest, and when it was announced as raised; 0 once it is announced as ended. */
  told = 0;
  toldPeak = 0;
  toldAt = 0;
  /** The highest severity since it was raised. */
  peak = 0;
  /** Its latest firing event. */
  subject = "";
  text = "";
  rare: Rarities = { ended: "cleared" };

  // Derived from the silences, inhibitions and settings, and never stored.
  checked = 0;
  silences: readonly string[] = none;
  sourceOf: readonly string[] = none;
  targetOf: readonly string[] = none;
  lifeMs = Number.POSITIVE_INFINITY;
  wakeAt = Number.POSITIVE_INFINITY;
  /** `text` is newer than the one that is saved. */
  renewed = false;
  /** Events have renewed it since it was saved. */
  isAhead = false;

  constructor(readonly key: string) {}

  static restore(saved: unknown, key: string): AlarmRecord {
    const a = new AlarmRecord(key);
    [
      a.channel,
      a.position,
      a.site,
      a.received,
      a.seq,
      a.arrived,
      a.firstReceived,
      a.firstSeq,
      a.severity,
      a.count,
      a.told,
      a.toldPeak,
      a.toldAt,
      a.peak,
      a.subject,
      a.rare,
    ] = saved as Saved;
    return a;
  }

  toJSON(): Saved {
    return [
      this.channel,
      this.position,
      this.site,
      this.received,
      this.seq,
      this.arrived,
      this.firstReceived,
      this.firstSeq,
      this.severity,
      this.count,
      this.told,
      this.toldPeak,
      this.toldAt,
      this.peak,
      this.subject,
      this.rare,
    ];
  }

  get isFiring(): boolean {
    return this.rare.ended === undefined;
  }

  /** One that flaps stays open through the moments when it is clear. */
  get isOpen(): boolean {
    return this.isFiring || this.rare.flapping !== undefined;
  }

  get state(): AlarmState {
    return this.rare.ended ?? (this.rare.acknowledged ? "acknowledged" : "firing");
  }

  get stamp(): Stamp {
    return [this.received, this.seq];
  }

  /** Its latest firing event, as filters read it. */
  facts(): Facts {
    return new AlarmFacts(this.text, this.key, this.subject || undefined, this.severity);
  }

  /** The rule of key-order.ts, so that an alarm and a consumer of its events end in the same state. */
  isBefore(entry: Entry): boolean {
    if (entry.late) return false;
    return entry.channel === this.channel ? entry.position > this.position : entry.origin.received >= this.received;
  }

  /** Whether the event would only say again what is so, in the place where the last was said. */
  isRenewedBy({ channel, position, cleared, severity }: Entry): boolean {
    return (
      this.isFiring && !cleared && severity === this.severity && channel === this.channel && position > this.position
    );
  }

  /** Takes an event that `isBefore` allows. `text` is what to keep of a firing one. */
  take(entry: Entry, text: string): Transition | undefined {
    const { rare, severity, isFiring, isOpen } = this;
    if (isOpen && !entry.cleared && entry.severity < severity)
      rare.highs = [...(rare.highs ?? []).filter((high) => high.severity > severity), { severity, stamp: this.stamp }];
    this.channel = entry.channel;
    this.position = entry.position;
    this.site = entry.origin.stream.broker;
    this.received = entry.origin.received;
    this.seq = entry.origin.seq;
    this.arrived = entry.received;
    if (entry.cleared) {
      rare.ended ??= "cleared";
      return isFiring ? "cleared" : undefined;
    }
    if (!isOpen) this.#begin();
    if (this.rare.acknowledged && entry.severity > this.rare.acknowledged.severity) this.#reopen(entry.received);
    if (!isFiring) this.rare.ended = undefined;
    if (entry.expires !== this.rare.expirytime) this.rare.expirytime = entry.expires;
    if ((entry.subject ?? "") !== this.subject) this.subject = detached(entry.subject ?? "");
    this.text = detached(text);
    this.severity = entry.severity;
    this.peak = Math.max(this.peak, entry.severity);
    this.count++;
    if (!isFiring) return "raised";
    return entry.severity === severity ? undefined : "updated";
  }

  /** It was just raised or cleared. Times are the origin's, so that a backlog that arrives at once does not flap. */
  noteChange({ changes, withinMs }: AlarmPolicy["flapping"], wall: number): void {
    const { rare, received } = this;
    const recent = (rare.changes ?? []).filter((time) => received - time < withinMs);
    rare.changes = [...recent, received].slice(-changes);
    if (rare.changes.length >= changes) rare.flapping ??= "unannounced";
    if (rare.flapping) rare.changed = wall;
  }

  /** Harmless to repeat, and the outcome of several does not depend on their order. */
  act(action: AlarmAction): Transition | undefined {
    const { verb, id, by, at, comment, seen, severitynumber: severity } = action;
    const { rare } = this;
    const note = { id, by, at, comment };
    // Equal stamps are tested first, since a clock that was set back puts an alarm's last event before its first.
    const current = compareStamps(seen, this.stamp) === 0;
    if (!current && compareStamps(seen, [this.firstReceived, this.firstSeq]) < 0) return undefined;
    const commented = comment !== undefined && this.#comment(note) ? "commented" : undefined;
    if (verb === "comment" || !this.isOpen) return commented;
    if (!current && rare.closedAt && compareStamps(seen, rare.closedAt) <= 0) return commented;
    if (verb === "close" && current) {
      Object.assign(rare, { ended: "closed", closed: note, flapping: undefined, changes: undefined });
      return "closed";
    }
    if (verb === "close") {
      // Where it was closed, the newer events raise it afresh, and so without an acknowledgement from before.
      rare.closedAt = seen;
      if (rare.acknowledged && compareStamps(rare.acknowledged.seen, seen) > 0) return commented;
    } else {
      // Of two operators, the one who had seen more has the last word, and otherwise the later.
      const order = rare.decided ? compareStamps(seen, rare.decided.seen) : 1;
      if (rare.decided && (order === 0 ? compareNotes(note, rare.decided) <= 0 : order < 0 && !current))
        return commented;
      rare.decided = { id, at, seen };
    }
    if (verb === "acknowledge" && (current || !this.#roseAbove(severity, seen))) {
      rare.acknowledged = { ...note, severity, seen };
      return "acknowledged";
    }
    if (rare.acknowledged === undefined) return commented;
    this.#reopen(at);
    return "unacknowledged";
  }

  #roseAbove(level: number, seen: Stamp): boolean {
    const { highs = [] } = this.rare;
    return (
      this.severity > level || highs.some(({ severity, stamp }) => severity > level && compareStamps(stamp, seen) > 0)
    );
  }

  #begin(): void {
    const { changes } = this.rare;
    this.rare = changes ? { changes } : {};
    this.firstReceived = this.received;
    this.firstSeq = this.seq;
    this.count = 0;
    this.peak = 0;
  }

  #reopen(at: number): void {
    this.rare.acknowledged = undefined;
    this.rare.reopened = at;
  }

  #comment(note: Note): boolean {
    const known = this.rare.comments ?? [];
    if (known.some(({ id }) => id === note.id)) return false;
    this.rare.comments = [...known, note].sort(compareNotes).slice(-limits.alarmComments);
    return this.rare.comments.includes(note);
  }
}

export function compareNotes(a: Pick<Note, "id" | "at">, b: Pick<Note, "id" | "at">): number {
  return a.at - b.at || Number(a.id > b.id) - Number(a.id < b.id);
}
