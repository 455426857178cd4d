import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../client/index.js";
import { type EventInput, severity } from "../../protocol/event.js";
import type { SubscriptionSpec } from "../../protocol/resources/subscription.js";
import { formatDuration } from "../../protocol/units.js";
import { laneTable } from "../views/lanes.js";
import { counted, grouped } from "../views/table.js";
import type { Arrivals, Receiver } from "./receiver.js";

export const demoRate = { text: "400/min", perMinute: 400 };
const channel = "network";
/** The routine events before each alarm. The first wave is small, so that a plain queue gets through it in time. */
const waves = [30, 500, 500, 500, 470];
const patienceMs = 60_000;

export interface AlarmOutcome {
  id: string;
  /** Routine events that the plain queue had still to deliver when this alarm was published. */
  ahead: number;
  tocsinMs: number;
  plainMs: number;
  /** The plain queue delivered it only once its rate had been lifted. */
  plainNeededSwitch: boolean;
}

export interface QueueOutcome {
  /** Events that came through the paced lane while its rate held, and how many that makes in a minute. */
  paced: number;
  pacedPerMinute: number | null;
  drained: number;
  drainMs: number;
  received: number;
}

/** Every number here was measured. */
export interface DemoOutcome {
  rate: string;
  published: number;
  alarms: AlarmOutcome[];
  tocsin: QueueOutcome;
  plain: QueueOutcome;
}

function subscriptions(tocsinUrl: string, plainUrl: string, paced: boolean): Record<string, SubscriptionSpec> {
  const pace = paced ? { rate: demoRate.text } : {};
  const alarms = { name: "alarms", filter: `severitynumber >= ${severity.error}` };
  return {
    tickets: { channel, lanes: [alarms, { name: "rest", ...pace }], sink: { webhook: { url: tocsinUrl } } },
    plain: { channel, lanes: [{ name: "all", ...pace }], sink: { webhook: { url: plainUrl } } },
  };
}

const routine = (number: number): EventInput => ({
  id: `routine-${number}`,
  type: "interface.flap",
  subject: `switch-${number % 40}`,
  data: { port: number % 48 },
});

async function until(done: () => boolean, what: string): Promise<void> {
  for (const deadline = performance.now() + patienceMs; !done(); await sleep(5)) {
    if (performance.now() > deadline)
      throw new Error(`The demo gave up: ${what} within ${formatDuration(patienceMs)}.`);
  }
}

const routineTimes = (arrivals: Arrivals): number[] =>
  [...arrivals].filter(([id]) => id.startsWith("routine")).map(([, at]) => at);

function queueOutcome(arrivals: Arrivals, underRate: readonly number[], switchedAt: number): QueueOutcome {
  const paced = underRate.filter((at) => at < switchedAt);
  const drained = [...arrivals.values()].filter((at) => at >= switchedAt);
  const span = (paced.at(-1) ?? 0) - (paced[0] ?? 0);
  return {
    paced: paced.length,
    pacedPerMinute: span > 0 ? Math.round(((paced.length - 1) / span) * 60_000) : null,
    drained: drained.length,
    drainMs: Math.round((drained.at(-1) ?? switchedAt) - switchedAt),
    received: arrivals.size,
  };
}

/** Sends one storm through two subscriptions at the same rate, one with a lane for alarms and one without. */
export async function tellStory(
  client: Client,
  receiver: Receiver,
  pacedMs: number,
  say: (text: string) => unknown,
): Promise<DemoOutcome> {
  const [tocsin, plain] = [receiver.endpoint("tickets"), receiver.endpoint("plain")];
  const subscribe = (paced: boolean): Promise<unknown> =>
    Promise.all(
      Object.entries(subscriptions(tocsin.url, plain.url, paced)).map(([name, spec]) =>
        client.put("subscriptions", name, spec),
      ),
    );
  const showLanes = async (): Promise<unknown> =>
    say(`\n${laneTable(await client.list("subscriptions")).replace(/^/gm, "   ")}`);

  await subscribe(true);
  say(`\n1. A ticket system takes ${demoRate.text}. Two subscriptions send it the same events by webhook:`);
  say(`   tickets  has a lane for alarms, and a lane at ${demoRate.text} for the rest`);
  say(`   plain    has one lane at ${demoRate.text}, first in, first out, as any queue does`);

  const stormSize = waves.reduce((sum, wave) => sum + wave);
  say(`\n2. A storm: ${grouped(stormSize)} routine events, with ${waves.length} alarms among them.`);
  const began = performance.now();
  const sent: { id: string; at: number; ahead: number; tocsinMs: number }[] = [];
  let routines = 0;
  for (const [index, wave] of waves.entries()) {
    await client.publish(
      channel,
      Array.from({ length: wave }, () => routine(++routines)),
    );
    await sleep((pacedMs / waves.length) * 0.25);
    const id = `alarm-${index + 1}`;
    const [ahead, at] = [routines - routineTimes(plain.arrivals).length, performance.now()];
    await client.publish(channel, {
      id,
      type: "link.down",
      severitynumber: severity.critical,
      alarmkey: `uplink-${index + 1}`,
    });
    await until(() => tocsin.arrivals.has(id), `${id} did not come`);
    const tocsinMs = (tocsin.arrivals.get(id) as number) - at;
    sent.push({ id, at, ahead, tocsinMs });
    say(`   ${id} passed ${counted(ahead, "waiting event")}, and reached the webhook in ${formatDuration(tocsinMs)}`);
    await sleep(Math.max(0, began + (pacedMs * (index + 1)) / waves.length - performance.now()));
  }
  await showLanes();

  say("\n3. The ticket system can take more now. Both are switched to immediate, with their backlogs waiting.");
  const switchedAt = performance.now();
  await subscribe(false);
  const published = routines + sent.length;
  await until(
    () => tocsin.arrivals.size === published && plain.arrivals.size === published,
    "the queues did not drain",
  );

  const tenths = (ms: number): number => Math.round(ms * 10) / 10;
  return {
    rate: demoRate.text,
    published,
    alarms: sent.map(({ id, at, ahead, tocsinMs }) => {
      const plainAt = plain.arrivals.get(id) as number;
      return {
        id,
        ahead,
        tocsinMs: tenths(tocsinMs),
        plainMs: tenths(plainAt - at),
        plainNeededSwitch: plainAt >= switchedAt,
      };
    }),
    tocsin: queueOutcome(tocsin.arrivals, routineTimes(tocsin.arrivals), switchedAt),
    plain: queueOutcome(plain.arrivals, [...plain.arrivals.values()], switchedAt),
  };
}
