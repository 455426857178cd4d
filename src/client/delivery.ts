import type { CloudEvent, DeliveredRecord, EventOrigin } from "../protocol/event.js";
import type { Duration } from "./options.js";

export interface NackOptions {
  /** Before it is delivered again. Default 0. */
  delay?: Duration | undefined;
  /** Kept with a dead letter. */
  reason?: string | undefined;
}

export interface Delivery<Data = unknown> extends Readonly<DeliveredRecord<Data>> {
  /** The record's exact JSON, in which large integers are not rounded. */
  readonly text: string;
  /** Resolves once the acknowledgement is on disk. The promise may be ignored. */
  ack(): Promise<void>;
  /** Asks for it again, and spends an attempt. The promise may be ignored. */
  nack(options?: NackOptions): Promise<void>;
  /** Starts its `ackWait` again, for work that takes long. */
  touch(): void;
  toJSON(): DeliveredRecord<Data>;
}

export interface Settler {
  ack(delivery: Held): Promise<void>;
  nack(delivery: Held, options: NackOptions): Promise<void>;
  touch(deliveries: readonly Held[]): void;
}

type Envelope = Omit<DeliveredRecord, "event">;

const eventMember = ',"event":';

/** A delivery, parsed only as far as it is read. The event is the last member of its record. */
export class Held implements Delivery {
  #envelope: Envelope | undefined;
  #event: CloudEvent | undefined;
  readonly #settler: Settler;

  constructor(
    public text: string,
    settler: Settler,
    /** The stream's consumer that it came to, and its number there. Over HTTP the consumer is 0. */
    readonly consumer: number,
    readonly number: number,
  ) {
    this.#settler = settler;
  }

  get event(): CloudEvent {
    this.#event ??= JSON.parse(this.text.slice(this.text.indexOf(eventMember) + eventMember.length, -1)) as CloudEvent;
    return this.#event;
  }

  get #rest(): Envelope {
    this.#envelope ??= JSON.parse(`${this.text.slice(0, this.text.indexOf(eventMember))}}`) as Envelope;
    return this.#envelope;
  }

  get channel(): string {
    return this.#rest.channel;
  }

  get position(): number {
    return this.#rest.position;
  }

  get received(): string {
    return this.#rest.received;
  }

  get origin(): EventOrigin {
    return this.#rest.origin;
  }

  get lane(): string {
    return this.#rest.lane;
  }

  get attempt(): number {
    return this.#rest.attempt;
  }

  get superseded(): boolean {
    return this.#rest.superseded;
  }

  get receipt(): string {
    return this.#rest.receipt;
  }

  supersede(): void {
    if (this.superseded) return;
    this.text = this.text.replace('"superseded":false', '"superseded":true');
    this.#rest.superseded = true;
  }

  ack(): Promise<void> {
    return this.#settler.ack(this);
  }

  nack(options: NackOptions = {}): Promise<void> {
    return this.#settler.nack(this, options);
  }

  touch(): void {
    this.#settler.touch([this]);
  }

  toJSON(): DeliveredRecord {
    return { ...this.#rest, event: this.event };
  }

  [Symbol.for("nodejs.util.inspect.custom")](): DeliveredRecord {
    return this.toJSON();
  }
}
