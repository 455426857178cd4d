import type { StateWrite } from "../core/state/row.js";
import type { EventInput } from "../protocol/event.js";
import type { Store } from "./ports/store.js";
import type { Logger } from "./ports/telemetry.js";
import type { Saver } from "./saver.js";

const listed = 100;
const key = "health";

/** What is wrong with the broker itself. Each fault is logged, shown in status, and an alarm on `tocsin.health`. */
export class Health {
  readonly #faults = new Map<string, { message: string; severity: number }>();
  /** Raised before the last start, and since then neither raised nor cleared. */
  #earlier = new Set<string>();

  constructor(
    private readonly broker: string,
    private readonly logger: Logger,
    private readonly announce: (channel: string, event: EventInput) => Promise<void>,
    private readonly saver: Saver,
  ) {}

  async open(store: Store): Promise<void> {
    this.#earlier = new Set(JSON.parse(new Map(await store.readState(key)).get(key) ?? "[]") as string[]);
  }

  /** Otherwise the alarm of a fault that a restart has cured would fire for ever. */
  clearEarlier(): void {
    for (const fault of this.#earlier) this.clear(fault, "It has not been seen since the broker started.");
  }

  changes(): StateWrite[] {
    return [[key, JSON.stringify([...this.#earlier, ...this.#faults.keys()])]];
  }

  get warnings(): string[] {
    return [...this.#faults.values()].map(({ message }) => message);
  }

  /** `fault` is a dotted word, and after a slash may say which one. Saying it again only updates the message. */
  raise(fault: string, severity: number, message: string): void {
    const known = this.#faults.get(fault);
    if (known === undefined && this.#faults.size >= listed && fault.includes("/")) return;
    this.#faults.set(fault, { message, severity });
    this.#earlier.delete(fault);
    if (known?.severity === severity) return;
    this.logger.warn({ fault }, message);
    this.#publish(fault, { severitynumber: severity, data: { message } });
  }

  clear(fault: string, message: string): void {
    if (!this.#faults.delete(fault) && !this.#earlier.delete(fault)) return;
    this.logger.info({ fault }, message);
    this.#publish(fault, { alarmstate: "cleared", data: { message } });
  }

  #publish(fault: string, rest: Partial<EventInput>): void {
    this.saver.save(this).catch(() => undefined);
    const type = `tocsin.${fault.split("/")[0]}`;
    void this.announce("tocsin.health", {
      ...rest,
      type,
      subject: this.broker,
      alarmkey: `${this.broker}/tocsin/${fault}`,
    });
  }
}
