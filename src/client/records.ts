import type { EventRecord } from "../protocol/event.js";
import { memberText, splitArray } from "../protocol/json-text.js";

/** `text` is the record's exact JSON, in which large integers are not rounded. It is not enumerable. */
export type ReadRecord<Data = unknown> = EventRecord<Data> & { readonly text: string };

export interface Page<Item> {
  items: Item[];
  /** The `after` that continues. */
  next: number;
}

export function parseRecord<T>(text: string): T {
  return Object.defineProperty(JSON.parse(text), "text", { value: text });
}

export function parsePage<T>(text: string): Page<T> {
  const items = splitArray(memberText(text, "items") ?? "[]").map((item) => parseRecord<T>(item));
  return { items, next: Number(memberText(text, "next")) };
}
