import type { EventInput } from "../protocol/event.js";
import type { Logger } from "./ports/telemetry.js";

const listed = 100;

/** What is wrong with the broker itself. Each fault is logged, shown in status, and an alarm on `tocsin.health`. */
export class Health {
  readonly #faults = new Map<string, { message: string; severity: number }>();

  constructor(
    private readonly broker: string,
    private readonly logger: Logger,
    private readonly announce: (channel: string, event: EventInput) => Promise<void>,
  ) {}

  get warnings(): string[] {
    return [...this.#faults.values()].map(({ message }) => message);
  }

  /** `fault` is a dotted word, and after a slash may say which one. Saying it again only updates the message. */
  raise(fault: string, severity: number, message: string): void {
    const known = this.#faults.get(fault);
    if (known === undefined && this.#faults.size >= listed && fault.includes("/")) return;
    this.#faults.set(fault, { message, severity });
    if (known?.severity === severity) return;
    this.logger.warn({ fault }, message);
    this.#publish(fault, { severitynumber: severity, data: { message } });
  }

  clear(fault: string, message: string): void {
    if (!this.#faults.delete(fault)) return;
    this.logger.info({ fault }, message);
    this.#publish(fault, { alarmstate: "cleared", data: { message } });
  }

  #publish(fault: string, rest: Partial<EventInput>): void {
    const type = `tocsin.${fault.split("/")[0]}`;
    void this.announce("tocsin.health", {
      ...rest,
      type,
      subject: this.broker,
      alarmkey: `${this.broker}/tocsin/${fault}`,
    });
  }
}
