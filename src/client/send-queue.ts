import { streamLimits } from "../protocol/frames.js";
import { Queue } from "../protocol/queue.js";
import type { Call } from "./call.js";

/** One channel's calls that are not yet in a batch. Critical ones go first, with whatever they may not pass. */
export class SendQueue {
  readonly #urgent = new Queue<Call>();
  /** It still holds calls that were promoted, which are `critical` now, and are passed over. */
  readonly #routine = new Queue<Call>();
  readonly #routineByKey = new Map<string, Set<Call>>();

  get hasUrgent(): boolean {
    return this.#urgent.length > 0;
  }

  get hasRoutine(): boolean {
    while (this.#routine.first?.critical) this.#routine.shift();
    return this.#routine.length > 0;
  }

  add(call: Call): void {
    if (call.critical) {
      for (const earlier of this.#promote(call)) this.#urgent.push(earlier);
      this.#urgent.push(call);
      return;
    }
    this.#routine.push(call);
    if (!call.keys) return;
    for (const key of call.keys)
      this.#routineByKey.set(key, (this.#routineByKey.get(key) ?? new Set<Call>()).add(call));
  }

  /** The calls of the next batch: urgent ones if there are any. With `ownIdsAlone`, such a call shares with none. */
  take(maxLength: number, ownIdsAlone: boolean): Call[] {
    const urgent = this.hasUrgent;
    const queue = urgent ? this.#urgent : this.#routine;
    const calls: Call[] = [];
    let length = 0;
    while (calls.length < streamLimits.callsPerBatch && (urgent ? this.hasUrgent : this.hasRoutine)) {
      const call = queue.first as Call;
      const alone = ownIdsAlone && call.ownIds;
      length += call.lines.length;
      if (calls.length > 0 && (alone || length > maxLength)) break;
      queue.shift();
      if (!urgent) this.#unlist(call);
      calls.push(call);
      if (alone) break;
    }
    return calls;
  }

  /** The waiting calls that share a key with this one, or with a later call that is promoted, oldest first. */
  #promote(critical: Call): Call[] {
    const found = [critical];
    for (const { keys = [], number } of found) {
      for (const key of keys) {
        for (const earlier of this.#routineByKey.get(key) ?? []) {
          if (earlier.number > number) break;
          earlier.critical = true;
          this.#unlist(earlier);
          found.push(earlier);
        }
      }
    }
    return found.slice(1).sort((a, b) => a.number - b.number);
  }

  #unlist(call: Call): void {
    if (!call.keys) return;
    for (const key of call.keys) {
      const calls = this.#routineByKey.get(key);
      calls?.delete(call);
      if (calls?.size === 0) this.#routineByKey.delete(key);
    }
  }
}
