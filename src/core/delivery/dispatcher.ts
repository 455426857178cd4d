import { severity } from "../../protocol/event.js";
import type { Entry } from "../log/entry.js";
import type { Backlog } from "./backlog.js";
import type { Delivery } from "./delivery.js";
import type { Now } from "./gate.js";
import type { Item } from "./item.js";
import type { Hold, Lane } from "./lane.js";
import type { Manner, Room } from "./room.js";

/** The time, with the one by which things expire (clock-guard.ts). */
export interface Moment extends Now {
  readonly trusted: number;
}

export interface Taken {
  readonly deliveries: Delivery[];
  /** They have spent a count or a slow rate, and may leave only once the backlog's changes are durable. */
  readonly mustSave: boolean;
}

const never = Number.POSITIVE_INFINITY;
/** A lane that has had no room saves up no more than this of its share. */
const mostCredit = 20;

/** Decides which owed event goes next, and keeps track of each until it is settled. */
export class Dispatcher {
  /** On the monotonic clock: when a policy lets go of something that the last `take` found held. */
  readyAt = never;
  /** When `tick` next has work. */
  tickAt = never;
  /** Out of attempts. The caller copies each to the dead letters, and then calls `buried`. */
  readonly dying: Item[] = [];

  constructor(private readonly backlog: Backlog) {}

  /** Whether a limit has ended the lane. After a count, what was already handed out is still seen through. */
  hasEnded(lane: Lane, trusted: number): boolean {
    return this.#timeIsUp(lane, trusted) || this.backlog.allowance.usedUp || lane.allowance.usedUp;
  }

  isFinished(trusted: number): boolean {
    return this.backlog.lanes.every((lane) => this.hasEnded(lane, trusted));
  }

  /** The lane has ended, and nothing of it remains to be delivered again. */
  isSpent(lane: Lane, trusted: number): boolean {
    if (!this.hasEnded(lane, trusted)) return false;
    if (this.#timeIsUp(lane, trusted)) return true;
    const next = lane.next();
    return lane.active === 0 && next !== "loading" && !next?.attempt;
  }

  /** What holds an item that is next in its lane. */
  hold(item: Item, now: Now): Hold | undefined {
    if (this.backlog.plan.paused) return { by: "paused", ms: never };
    const { lane } = item.track;
    if (lane.isFull && item.state === "queued") return { by: "unacknowledged", ms: never };
    const ms = this.backlog.allowance.pacer?.wait(now) ?? 0;
    return lane.hold(item, now) ?? (ms > 0 ? { by: "rate", ms } : undefined);
  }

  take(room: Room, manner: Manner, now: Moment): Taken {
    const { lanes } = this.backlog;
    const deliveries: Delivery[] = [];
    const left = lanes.map((lane) => (this.#timeIsUp(lane, now.trusted) ? 0 : (room.perLane?.(lane.rank) ?? never)));
    const ready: Lane[] = [];
    let { events, bytes, urgent = 0 } = room;
    let mustSave = false;
    this.readyAt = never;
    while ((events > 0 && bytes > 0) || urgent > 0) {
      const roomy = events > 0 && bytes > 0;
      let chosen: Item | undefined;
      let owedShare = false;
      let count = 0;
      for (const lane of lanes) {
        const item = (left[lane.rank] as number) > 0 ? this.#ready(lane, manner, now) : undefined;
        // A lower lane must not go first just because a higher one is still on its way from the disk.
        if (item === "loading" && chosen === undefined) break;
        if (item === "loading" || item === undefined) continue;
        ready[count++] = lane;
        if (!roomy && !((lane.rank === 0 && lanes.length > 1) || item.entry.severity >= severity.critical)) continue;
        if (chosen === undefined) chosen = item;
        else if (lane.credit >= 1 && !owedShare) [chosen, owedShare] = [item, true];
      }
      if (chosen === undefined) break;
      const { lane } = chosen.track;
      // Credit is earned only below the first lane that is ready, so being next in line saves none up.
      for (let at = 1; at < count; at++) {
        const waiting = ready[at] as Lane;
        waiting.credit = Math.min(mostCredit, waiting.credit + waiting.plan.minShare);
      }
      lane.credit = owedShare ? lane.credit - 1 : 0;
      left[lane.rank] = (left[lane.rank] as number) - 1;
      if (roomy) events--;
      else urgent--;
      bytes -= chosen.entry.text.length;
      mustSave = this.#launch(chosen, manner, now, deliveries) || mustSave;
    }
    return { deliveries, mustSave };
  }

  item(channel: string, position: number): Item | undefined {
    return this.backlog.channels.get(channel)?.open.get(position);
  }

  /** The item of a delivery that is still in flight. A receipt of an earlier attempt finds none. */
  flight(channel: string, position: number, attempt: number): Item | undefined {
    const item = this.item(channel, position);
    return item?.state === "flying" && item.attempt === attempt ? item : undefined;
  }

  /** The event need not be in memory, as after a restart. */
  ack(entry: Entry, now: Now): void {
    const item =
      this.item(entry.channel, entry.position) ?? this.backlog.channels.get(entry.channel)?.adopt(entry, now.wall);
    if (item === undefined) return;
    // It may have been handed out before a restart, which this process did not see.
    if (entry.alarmkey !== undefined) this.backlog.order.sent(entry.alarmkey, entry);
    item.track.lane.acknowledged++;
    this.backlog.settle(item, "delivered", now.wall);
  }

  fail(item: Item, reason: string, delayMs: number, now: Now): void {
    const { progress } = item.track;
    item.failures++;
    item.reason = reason;
    progress.remember(item);
    this.backlog.changed(progress);
    if (item.failures >= this.backlog.plan.maxAttempts) {
      this.#land(item, "dying");
      this.dying.push(item);
    } else if (delayMs > 0) {
      this.#land(item, "resting");
      this.#expect(item, now.mono + delayMs);
    } else {
      this.#land(item, "returned");
    }
  }

  release(item: Item): void {
    this.#land(item, "returned");
  }

  touch(item: Item, now: Now): void {
    if (item.deadline !== never) item.deadline = now.mono + this.backlog.plan.ackWaitMs;
  }

  buried(item: Item, now: Now): void {
    if (item.state === "dying") this.backlog.settle(item, "dead-lettered", now.wall);
  }

  /** Ends the flights that have timed out and the rests that are over. */
  tick(now: Now): void {
    if (now.mono < this.tickAt) return;
    let next = never;
    let open = 0;
    for (const progress of this.backlog.channels.values()) {
      open += progress.open.size;
      for (const item of progress.open.values()) {
        if (item.state !== "flying" && item.state !== "resting") continue;
        if (item.deadline > now.mono) next = Math.min(next, item.deadline);
        else if (item.state === "resting") this.#land(item, "returned");
        else this.fail(item, "it was not acknowledged within ackWait", 0, now);
      }
    }
    // This walks every open item, so with many it runs less often.
    this.tickAt = Math.max(next, now.mono + open / 200);
  }

  #timeIsUp(lane: Lane, trusted: number): boolean {
    return this.backlog.allowance.hasEnded(trusted) || lane.allowance.hasEnded(trusted);
  }

  /** The lane's next event if it may go now, once what need not go at all has been dropped. */
  #ready(lane: Lane, manner: Manner, now: Moment): Item | "loading" | undefined {
    const { backlog } = this;
    for (;;) {
      const item = lane.next();
      if (item === undefined) lane.credit = 0;
      if (item === undefined || item === "loading") return item;
      if (item.attempt === 0 && (backlog.allowance.usedUp || lane.allowance.usedUp)) return undefined;
      const { entry } = item;
      const key = entry.alarmkey;
      if (entry.hasExpired(now.trusted)) {
        backlog.settle(item, "expired", now.wall);
        continue;
      }
      if (key !== undefined && lane.plan.consolidate) {
        if (!this.#hasSeenAll()) return "loading";
        if (backlog.order.hasNewer(key, entry) || backlog.isSuperseded(item)) {
          backlog.settle(item, "consolidated", now.wall);
          continue;
        }
      }
      const hold = this.hold(item, now);
      if (hold) {
        this.readyAt = Math.min(this.readyAt, now.mono + hold.ms);
        return undefined;
      }
      if (key === undefined || !manner.parallel || backlog.locks.isFree(key, item)) return item;
      backlog.locks.park(key, item);
    }
  }

  /** Counting a backlog is also how its newest events come to be seen. */
  #hasSeenAll(): boolean {
    for (const lane of this.backlog.lanes) {
      for (const track of lane.busy) if (track.counting) return false;
    }
    return true;
  }

  #launch(item: Item, manner: Manner, now: Now, deliveries: Delivery[]): boolean {
    const { backlog } = this;
    const { entry, track } = item;
    const { lane, progress } = track;
    const isNew = item.attempt++ === 0;
    const superseded = backlog.isSuperseded(item);
    progress.move(item, "flying");
    this.#expect(item, manner.patient ? never : now.mono + backlog.plan.ackWaitMs);
    if (entry.alarmkey !== undefined) {
      backlog.order.sent(entry.alarmkey, entry);
      if (manner.parallel) backlog.locks.lock(entry.alarmkey, item);
    }
    lane.delivered++;
    for (const [, gate] of lane.plan.gates) gate.spend?.(entry, now);
    deliveries.push({ entry, lane: lane.name, rank: lane.rank, attempt: item.attempt, superseded });

    const laneMustSave = lane.allowance.spend(now, isNew);
    if (!backlog.allowance.spend(now, isNew) && !laneMustSave) return false;
    // After a restart it must be known as one of those already counted.
    progress.remember(item);
    backlog.changed(progress);
    backlog.changed();
    return true;
  }

  #land(item: Item, state: "returned" | "resting" | "dying"): void {
    item.track.progress.move(item, state);
    if (item.entry.alarmkey !== undefined) this.backlog.locks.yield(item.entry.alarmkey, item);
  }

  #expect(item: Item, deadline: number): void {
    item.deadline = deadline;
    if (deadline < this.tickAt) this.tickAt = deadline;
  }
}
