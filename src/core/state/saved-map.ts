import { type Saveable, type StateRow, type StateWrite, sortable } from "./row.js";

const segmentItems = 2000;

interface Slot<Value> {
  value: Value;
  /** The segment that holds its latest value. */
  segment: number;
}

/**
 * A map kept in the state table as a journal of segments, so that a save costs one row rather than a row per key.
 * Once half of the journal is out of date, the oldest segments are folded into new ones, a few at each save.
 * Values are JSON, and are replaced rather than changed.
 */
export class SavedMap<Value> implements Saveable {
  readonly #slots = new Map<string, Slot<Value>>();
  readonly #dirty = new Set<string>();
  /** The keys in each stored segment, oldest first. */
  readonly #segments = new Map<number, string[]>();
  #logged = 0;
  #next = 1;

  /** `rows` are those stored under `prefix`, in order. */
  constructor(
    private readonly prefix: string,
    rows: readonly StateRow[] = [],
    /** For values that have a `toJSON`. One that is changed in place must be `set` again. */
    revive?: (stored: unknown, key: string) => Value,
  ) {
    for (const [row, text] of rows) {
      const segment = Number(row.slice(prefix.length));
      const items = JSON.parse(text) as [string, Value?][];
      for (const [key, value] of items) {
        if (value === undefined) this.#slots.delete(key);
        else this.#slots.set(key, { value: revive ? revive(value, key) : value, segment });
      }
      this.#record(
        segment,
        items.map(([key]) => key),
      );
    }
  }

  get size(): number {
    return this.#slots.size;
  }

  get(key: string): Value | undefined {
    return this.#slots.get(key)?.value;
  }

  set(key: string, value: Value): void {
    const slot = this.#slots.get(key);
    if (slot?.segment !== 0) this.#dirty.add(key);
    if (slot === undefined) {
      this.#slots.set(key, { value, segment: 0 });
    } else {
      slot.value = value;
      slot.segment = 0;
    }
  }

  delete(key: string): void {
    if (this.#slots.delete(key)) this.#dirty.add(key);
  }

  *[Symbol.iterator](): Iterator<[string, Value]> {
    for (const [key, { value }] of this.#slots) yield [key, value];
  }

  *values(): IterableIterator<Value> {
    for (const { value } of this.#slots.values()) yield value;
  }

  changes(): StateWrite[] {
    if (this.#dirty.size === 0) return [];
    const removals = this.#foldOldest();
    const keys = this.#slots.size > 0 ? [...this.#dirty] : [];
    this.#dirty.clear();
    const writes: StateWrite[] = [];
    for (let start = 0; start < keys.length; start += segmentItems) {
      const segment = this.#next;
      const part = keys.slice(start, start + segmentItems);
      const items = part.map((key) => {
        const slot = this.#slots.get(key);
        if (slot === undefined) return [key];
        slot.segment = segment;
        return [key, slot.value];
      });
      this.#record(segment, part);
      writes.push([this.prefix + sortable(segment), JSON.stringify(items)]);
    }
    return [...writes, ...removals];
  }

  #record(segment: number, keys: string[]): void {
    this.#segments.set(segment, keys);
    this.#logged += keys.length;
    this.#next = segment + 1;
  }

  #foldOldest(): StateWrite[] {
    const removals: StateWrite[] = [];
    let allowance = 2 * this.#dirty.size + segmentItems;
    for (const [segment, keys] of this.#segments) {
      if (this.#slots.size > 0 && (allowance <= 0 || this.#logged <= 2 * this.#slots.size + 100)) break;
      for (const key of keys) if (this.#slots.get(key)?.segment === segment) this.#dirty.add(key);
      this.#segments.delete(segment);
      this.#logged -= keys.length;
      allowance -= keys.length;
      removals.push([this.prefix + sortable(segment), undefined]);
    }
    return removals;
  }
}
