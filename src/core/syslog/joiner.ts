import { limits } from "../../protocol/limits.js";
import type { Frame } from "./framer.js";

const startsMessage = /^\ufeff?<\d{1,3}>/;

/** Joins lines that have no priority to the message before them. The caller flushes it when the sender falls quiet. */
export class Joiner {
  #open: Frame | undefined;

  constructor(private readonly emit: (frame: Frame) => void) {}

  push(frame: Frame): void {
    const open = this.#open;
    const fits = open && !open.truncated && open.text.length + frame.text.length < limits.syslogBytes;
    if (fits && !startsMessage.test(frame.text)) {
      this.#open = { text: `${open.text}\n${frame.text}`, truncated: frame.truncated };
      return;
    }
    this.flush();
    this.#open = frame;
  }

  flush(): void {
    const open = this.#open;
    this.#open = undefined;
    if (open) this.emit(open);
  }
}
