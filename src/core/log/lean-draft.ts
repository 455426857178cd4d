import type { CloudEvent } from "../../protocol/event.js";
import type { Draft } from "./draft.js";

/** A draft that is parsed only if a rule or a filter asks. The parsed form would be most of its weight in a queue. */
export class LeanDraft implements Draft {
  readonly text: string;
  readonly id: string;
  readonly type: string;
  readonly source: string;
  readonly subject: string | undefined;
  readonly severity: number;
  readonly alarmkey: string | undefined;
  readonly cleared: boolean;
  readonly time: number | undefined;
  readonly expires: number | undefined;
  #event: CloudEvent | undefined;

  constructor(draft: Omit<Draft, "event">) {
    this.text = draft.text;
    this.id = draft.id;
    this.type = draft.type;
    this.source = draft.source;
    this.subject = draft.subject;
    this.severity = draft.severity;
    this.alarmkey = draft.alarmkey;
    this.cleared = draft.cleared;
    this.time = draft.time;
    this.expires = draft.expires;
  }

  get event(): CloudEvent {
    this.#event ??= JSON.parse(this.text) as CloudEvent;
    return this.#event;
  }
}
