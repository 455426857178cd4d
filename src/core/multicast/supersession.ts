import type { EventRecord } from "../../protocol/event.js";
import { limits } from "../../protocol/limits.js";
import { Recent } from "./recent.js";

type Place = Pick<EventRecord, "origin" | "position">;

/** As in the log: by `seq` within one origin, and otherwise by receipt at the origin. */
function isOlder({ origin: a, position }: Place, { origin: b, position: other }: Place): boolean {
  if (a.epoch === b.epoch && a.broker === b.broker && a.channel === b.channel) return a.seq < b.seq;
  return a.received === b.received ? position < other : a.received < b.received;
}

/** Kept by the receiver, since only it knows in which order multicast and the log supplied its events. */
export class Supersession {
  readonly #newest = new Recent<Place>(2 * limits.alarmKeys);

  /** Whether a newer event with its `alarmkey` has been shown here before. */
  isSuperseded({ event: { alarmkey }, origin, position }: EventRecord): boolean {
    if (alarmkey == null) return false;
    const newest = this.#newest.get(alarmkey);
    if (newest && isOlder({ origin, position }, newest)) return true;
    this.#newest.set(alarmkey, { origin, position });
    return false;
  }
}
