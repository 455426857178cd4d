import type { Unanswered } from "../../core/delivery/escalations.js";
import type { Entry } from "../../core/log/entry.js";
import type { Explanation } from "../../protocol/resources/subscription.js";

/** What came of an event that has an `alarmkey`. */
export type Trail = { readonly cause: Entry } & (
  | { readonly announced: Entry; readonly preface: string }
  | { readonly verdict: Pick<Explanation, "outcome" | "detail" | "heldBy" | "at"> }
);

/** What subscriptions ask of the alarms: for escalation, and for `why`. */
export interface AlarmView {
  unanswered(key: string): Unanswered | undefined;
  /** `id` is an event's, or an alarm's key. */
  trace(id: string, source: string | undefined): Promise<Trail | undefined>;
}
