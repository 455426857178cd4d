import { limits } from "../../protocol/limits.js";
import type { SavedMap } from "../state/saved-map.js";
import { type AlarmAction, compareStamps } from "./action.js";
import { type AlarmRecord, compareNotes, none } from "./alarm.js";

/** Whether the alarm has had the event that the operator saw, or a later one. */
export function hasReached(alarm: AlarmRecord | undefined, { seen }: AlarmAction): boolean {
  return alarm !== undefined && compareStamps(alarm.stamp, seen) >= 0;
}

/** Actions that overtook the events they are about, on a link or in a replay. Each waits for its event. */
export class EarlyActions {
  constructor(
    readonly saved: SavedMap<readonly AlarmAction[]>,
    private readonly mostKeys: number = limits.earlyActions,
  ) {}

  add(action: AlarmAction): void {
    const others = (this.saved.get(action.key) ?? []).filter(({ id }) => id !== action.id);
    this.saved.set(action.key, [...others, action].sort(compareNotes).slice(-limits.alarmComments));
    if (this.saved.size <= this.mostKeys) return;
    for (const [key] of this.saved) if (this.saved.size > 0.9 * this.mostKeys) this.saved.delete(key);
  }

  /** Those whose time has come, oldest first. */
  take(alarm: AlarmRecord): readonly AlarmAction[] {
    const waiting = this.saved.size > 0 ? this.saved.get(alarm.key) : undefined;
    if (waiting === undefined || !waiting.some((action) => hasReached(alarm, action))) return none;
    const left = waiting.filter((action) => !hasReached(alarm, action));
    if (left.length > 0) this.saved.set(alarm.key, left);
    else this.saved.delete(alarm.key);
    return waiting.filter((action) => !left.includes(action));
  }
}
