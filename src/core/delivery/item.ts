import type { Entry } from "../log/entry.js";
import type { Track } from "./track.js";

/**
 * - `queued`: in its track's window, and not yet handed out.
 * - `flying`: handed out, and not yet settled.
 * - `resting`: it failed, and waits out a delay.
 * - `parked`: it waits for another event with its `alarmkey` to be settled.
 * - `returned`: ready to go again, ahead of what is queued.
 * - `dying`: out of attempts, and being copied to the dead letters.
 * - `closed`: settled, or dropped from memory.
 */
export type ItemState = "queued" | "flying" | "resting" | "parked" | "returned" | "dying" | "closed";

/** An owed event that a subscription has in memory. */
export class Item {
  state: ItemState = "queued";
  /** How often it was handed out, and how often that ended in a nack or a timeout. */
  attempt = 0;
  failures = 0;
  /** On the monotonic clock: when a flight times out or a rest ends. */
  deadline = 0;
  /** Why it last failed. */
  reason = "";

  constructor(
    readonly entry: Entry,
    public track: Track,
    /** Between here and its own position, no other event of its lane is owed. Settling it closes that whole span. */
    public from: number,
    /** By the wall clock. A delay runs from here if the clock has gone back since the event was received. */
    readonly loaded: number,
  ) {}

  /** What it takes in memory, roughly. */
  get cost(): number {
    return this.entry.text.length + 300;
  }
}
