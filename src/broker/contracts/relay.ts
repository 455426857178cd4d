import { z } from "zod";
import { read } from "../../core/link/messages.js";
import { mostHops } from "../../core/routing/interest.js";
import { TocsinError } from "../../protocol/problem.js";
import { name } from "../../protocol/resources/fields.js";
import type { Links } from "../links/links.js";
import type { Neighbour } from "../links/neighbour.js";
import { speaksFor } from "../modes/gossip.js";
import { unreachable } from "../post.js";
import { type Answered, type Asked, exchanges, type Topic } from "./messages.js";

const letter = z.object({
  owner: name,
  path: z.array(name).max(mostHops),
  topic: z.enum(Object.keys(exchanges) as Topic[]),
  body: z.unknown(),
});
const reply = z.object({ answer: z.unknown(), offsetMs: z.number() });

/** The brokers on the way to one, itself last. It is empty for this broker. */
export type Path = readonly string[];

export type Answerers = { [T in Topic]: (owner: string, asked: Asked<T>) => Answered<T> | Promise<Answered<T>> };

export function neighbourNamed({ neighbours }: Links, peer: string): Neighbour | undefined {
  const site = neighbours.get(`site:${peer}`);
  return site?.isUp ? site : [...neighbours.values()].find((each) => each.isUp && each.peer === peer);
}

/** Takes a question along a path that the asker chose, since a plan may use links that are no part of the tree. */
export class Relay {
  /** By broker: its clock less this one's, as the links on the way have measured it. */
  readonly offsets = new Map<string, number>();

  constructor(
    private readonly links: Links,
    private readonly answerers: Answerers,
    isAdmitted: (neighbour: Neighbour) => boolean,
  ) {
    const heard = (from: Neighbour, body: unknown): unknown => {
      const passing = read(letter, body, "question about a contract");
      if (isAdmitted(from) && speaksFor(from, passing.owner)) return this.#pass(passing);
      throw new TocsinError(
        "forbidden",
        `${links.broker.name} takes no reservations from ${from.peer}. See network.admit.`,
      );
    };
    links.add({ topics: { contracts: heard } });
  }

  async ask<T extends Topic>(path: Path, topic: T, body: Asked<T>): Promise<Answered<T>> {
    const { name: owner } = this.links.broker;
    const { answer, offsetMs } = await this.#pass({ owner, path: [...path], topic, body });
    this.offsets.set(path.at(-1) ?? owner, offsetMs);
    return (path.length === 0 ? answer : read<unknown>(exchanges[topic][1], answer, "answer")) as Answered<T>;
  }

  async #pass({ path: [peer, ...path], ...rest }: z.infer<typeof letter>): Promise<z.infer<typeof reply>> {
    const { owner, topic, body } = rest;
    if (peer === undefined) {
      const asked = read<unknown>(exchanges[topic][0], body, "question about a contract");
      return { answer: await this.answerers[topic](owner, asked as never), offsetMs: 0 };
    }
    const next = neighbourNamed(this.links, peer);
    if (next === undefined) throw unreachable(this.links.broker.name, peer);
    const { answer, offsetMs } = read(reply, await next.ask("contracts", { ...rest, path }), "answer");
    return { answer, offsetMs: offsetMs + (next.account.books.offsetMs ?? 0) };
  }
}
