/** How long acknowledgements may gather while the application waits for its next delivery. */
export const ackDelayMs = 10;

const [leastPrompt, mostPrompt] = [16, 1024];

/**
 * Says when acknowledgements should wait for company, since a frame of them costs the broker a sync however few it
 * holds. The broker may itself be waiting for them, so a wait that gathers none is not soon tried again.
 */
export class AckDelay {
  #prompt = leastPrompt;
  #penalty = leastPrompt;

  shouldWait(): boolean {
    if (this.#prompt === 0) return true;
    this.#prompt--;
    return false;
  }

  /** `before` had gathered when the wait began, and `after` when it ended. */
  waited(before: number, after: number): void {
    const helped = after >= 3 * before;
    this.#prompt = helped ? 0 : this.#penalty;
    this.#penalty = helped ? leastPrompt : Math.min(mostPrompt, 2 * this.#penalty);
  }
}
