import type { CloudEvent } from "../../protocol/event.js";
import type { Facts } from "../log/draft.js";

/** An alarm's latest firing event. A list tests every alarm, so none is parsed unless the filter needs that. */
export class AlarmFacts implements Facts {
  readonly cleared = false;
  readonly time = undefined;
  readonly expires = undefined;
  #event: CloudEvent | undefined;

  constructor(
    readonly text: string,
    readonly alarmkey: string,
    readonly subject: string | undefined,
    readonly severity: number,
  ) {}

  get event(): CloudEvent {
    this.#event ??= JSON.parse(this.text) as CloudEvent;
    return this.#event;
  }

  get type(): string {
    return this.event.type;
  }

  get source(): string {
    return this.event.source;
  }
}
