import { z } from "zod";
import { count, latestTime, read } from "../../core/link/messages.js";
import { limits } from "../../protocol/limits.js";
import { name } from "../../protocol/resources/fields.js";
import type { LinkPart } from "../links/api.js";
import type { Links } from "../links/links.js";
import type { Neighbour } from "../links/neighbour.js";
import type { Items, Row } from "./items.js";
import type { ItemsKind } from "./items-kind.js";

const pageRows = 100;

const page = z
  .array(
    z.object({
      name,
      broker: name,
      modes: z.array(name).min(1).max(limits.itemModes),
      contains: z.array(name).max(limits.modes),
      mode: name.nullable(),
      since: count.max(latestTime),
      version: count,
    }),
  )
  .max(pageRows);

/** A site may not speak for this broker, nor for one that lies beyond another link that is up. */
export function speaksFor(from: Neighbour, broker: string): boolean {
  const { neighbours, broker: here } = from.links;
  if (broker === here.name) return false;
  return (
    from.dialled ||
    from.leadsTo(broker) ||
    ![...neighbours.values()].some((other) => other.isUp && other.leadsTo(broker))
  );
}

/** Makes items visible across sites: a link that comes up is told of all, and after that of each change. */
export class Gossip implements LinkPart {
  readonly topics = { items: (from: Neighbour, body: unknown) => this.#heard(from, read(page, body, "list of items")) };
  readonly #sources = new WeakMap<Row, Neighbour>();

  constructor(
    private readonly links: Links,
    private readonly items: Items,
    private readonly kind: ItemsKind,
  ) {
    kind.linkState = (link) => {
      const isIt = ({ name, account }: Neighbour): boolean => name === link || account.books.via === link;
      return [...links.neighbours.values()].some((each) => each.isUp && isIt(each)) ? "up" : "down";
    };
    items.listeners.push({
      apply: (rows) => {
        for (const neighbour of links.neighbours.values()) this.#tell(neighbour, rows);
      },
    });
  }

  open(): Promise<void> {
    return this.items.open();
  }

  up(neighbour: Neighbour): void {
    this.#tell(neighbour, [...this.items.rows.values()]);
    void this.kind.follow();
  }

  down(): void {
    void this.kind.follow();
  }

  removed(): void {
    void this.kind.follow();
  }

  #heard(from: Neighbour, rows: readonly Row[]): Promise<void> {
    for (const row of rows) this.#sources.set(row, from);
    return this.items.learn(
      rows.filter(({ broker }) => speaksFor(from, broker)),
      from.id,
    );
  }

  #tell(to: Neighbour, rows: readonly Row[]): void {
    if (!to.isUp || !this.links.isRunning) return;
    const news = rows
      .filter((row) => row.modes.length > 0 && row.broker !== to.peer && this.#sources.get(row) !== to)
      .map(({ setting: _setting, ...row }) => row);
    try {
      for (let at = 0; at < news.length; at += pageRows) to.tell("items", news.slice(at, at + pageRows));
    } catch {
      to.meeting?.session.leave("The link could not keep up with the changes of mode.");
    }
  }
}
