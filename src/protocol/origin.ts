import type { EventOrigin } from "./event.js";

type Stream = Pick<EventOrigin, "broker" | "channel" | "epoch">;

/** A broker's epoch: its store, a stamp that rises with each start whatever the clock does, and a random part. */
const epochForm = /^(\w{6})-(\w{9})-\w+$/;

/** `random` has at least six characters. */
export function nextEpoch(previous: string | undefined, wall: number, random: string): string {
  const [, store = random.slice(-6), before = "0"] = epochForm.exec(previous ?? "") ?? [];
  // With the clock in it, a store that was restored from a backup still goes on from above the starts that it forgot.
  const stamp = Math.max(Math.floor(wall), Number.parseInt(before, 36) + 1);
  return `${store}-${stamp.toString(36).padStart(9, "0")}-${random.slice(-8)}`;
}

/**
 * Negative if the first event entered before the second, and positive if after. It is 0 where only their times of
 * receipt can tell, which a clock that was set back would falsify.
 */
export function knownOrder(a: Stream, aSeq: number, b: Stream, bSeq: number): number {
  if (a.broker !== b.broker) return 0;
  if (a.epoch === b.epoch) return a.channel === b.channel ? aSeq - bSeq : 0;
  const [one, other] = [epochForm.exec(a.epoch), epochForm.exec(b.epoch)];
  if (!one || !other || one[1] !== other[1]) return 0;
  return Number.parseInt(one[2] as string, 36) - Number.parseInt(other[2] as string, 36);
}
