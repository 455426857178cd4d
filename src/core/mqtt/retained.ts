import { limits } from "../../protocol/limits.js";
import type { Facts } from "../log/draft.js";
import type { SavedMap } from "../state/saved-map.js";
import { storedMessage } from "./from-event.js";
import { hasWildcard, topicOf, topicTest } from "./topics.js";

/** An event's text, and when it expires or 0. */
export type Kept = readonly [text: string, expires: number];

/** The latest retained message of each topic in one channel. Shown the same events again, it ends the same. */
export class Retained {
  #bytes = 0;

  constructor(readonly saved: SavedMap<Kept>) {
    for (const [, [text]] of saved) this.#bytes += text.length;
  }

  get size(): number {
    return this.saved.size;
  }

  /** Returns false if the event asked to be retained, and there was no room. */
  see(event: Facts): boolean {
    if (!event.text.includes('"mqttretain":true')) return true;
    const topic = topicOf(event);
    const message = topic === undefined ? undefined : storedMessage(topic, event);
    if (!message?.retain) return true;
    // Even if the new one finds no room, the old one is no longer the truth.
    this.#delete(message.topic);
    if (message.payload.length === 0) return true;
    if (this.size >= limits.mqttRetained || this.#bytes + event.text.length > limits.mqttRetainedBytes) return false;
    this.saved.set(message.topic, [event.text, event.expires ?? 0]);
    this.#bytes += event.text.length;
    return true;
  }

  /** The topics that a filter matches. */
  topics(filter: string): string[] {
    if (!hasWildcard(filter)) return this.saved.get(filter) ? [filter] : [];
    const test = topicTest(filter);
    const found: string[] = [];
    for (const [topic] of this.saved) if (test(topic)) found.push(topic);
    return found;
  }

  expire(time: number): void {
    for (const [topic, [, expires]] of this.saved) if (expires > 0 && expires <= time) this.#delete(topic);
  }

  #delete(topic: string): void {
    this.#bytes -= this.saved.get(topic)?.[0].length ?? 0;
    this.saved.delete(topic);
  }
}
