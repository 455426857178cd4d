import { TocsinError } from "../protocol/problem.js";
import { type ConsumeOptions, Consumer, type ConsumerHost } from "./consumer.js";
import type { Delivery, Held } from "./delivery.js";
import { pathOf } from "./http.js";

/** One loop over all that a role carries. The subscriptions take turns. */
export async function* adopt(host: ConsumerHost, role: string, options: ConsumeOptions): AsyncGenerator<Delivery> {
  const { items } = await host.http.json<{ items: string[] }>("GET", pathOf("roles", role, "subscriptions"));
  if (items.length === 0) {
    throw new TocsinError("not-found", `The role ${role} carries no subscriptions. Add some to its spec.`);
  }
  const consumers = items.map((name) => new Consumer(host, name, options));
  const arrived: { consumer: Consumer; delivery?: Delivery | undefined; error?: unknown }[] = [];
  let wake = (): void => {};
  const ask = (consumer: Consumer): Promise<void> =>
    consumer
      .next()
      .then(
        ({ value }) => arrived.push({ consumer, delivery: value }),
        (error: unknown) => arrived.push({ consumer, error }),
      )
      .then(() => wake());
  const asked = new Map(consumers.map((consumer) => [consumer, ask(consumer)]));
  try {
    while (asked.size > 0) {
      const next = arrived.shift();
      if (next?.error) throw next.error;
      if (next?.delivery) {
        yield next.delivery;
        asked.set(next.consumer, ask(next.consumer));
      } else if (next) asked.delete(next.consumer);
      else await new Promise<void>((resolve) => (wake = resolve));
    }
  } finally {
    await Promise.all([...consumers.map((consumer) => consumer.return()), ...asked.values()]);
    // Whoever adopts the role next gets at once what this loop took and never showed.
    await Promise.all(
      arrived.map(
        ({ consumer, delivery }) =>
          delivery && host.settlements.byReceipt(consumer.subscription, "release", [delivery as Held]),
      ),
    );
  }
}
