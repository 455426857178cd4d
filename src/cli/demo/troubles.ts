import { setTimeout as sleep } from "node:timers/promises";
import { type EventInput, severity } from "../../protocol/event.js";
import type { Sites } from "./sites.js";

interface Scene {
  readonly second: number;
  readonly words: string;
  play(): unknown;
}

const roundSeconds = 120;
const many = (count: number, event: (index: number) => EventInput): EventInput[] =>
  Array.from({ length: count }, (_, index) => event(index));

const alarm = (type: string, subject: string, severitynumber: number, message: string): EventInput => ({
  type,
  subject,
  severitynumber,
  alarmkey: `${subject}/${type}`,
  data: { message },
});

const cleared = (event: EventInput): EventInput => ({
  ...event,
  alarmstate: "cleared",
  data: { message: "Normal again" },
});

const flap = (index: number): EventInput => ({
  type: "interface.flap",
  subject: `switch-${(index % 12) + 1}`,
  data: { message: `Port ${((index * 7) % 48) + 1} went down and came back` },
});

const reading = (index: number, second: number): EventInput => ({
  type: "pump.reading",
  subject: `pump-${index + 1}`,
  data: { bar: Number((6 + Math.sin(second / 9 + index)).toFixed(2)) },
});

function scenes({ oslo, depot, rig, cable }: Sites, service: { isAlive: boolean }): Scene[] {
  const live = (isAlive: boolean) => () => Object.assign(service, { isAlive });
  const atOslo = [
    alarm("link.down", "core-1", severity.critical, "The uplink has lost its carrier"),
    alarm("bgp.down", "edge-2", severity.error, "The session with the provider has ended"),
  ];
  const atDepot = [
    alarm("power.lost", "ups-1", severity.error, "On battery, with 40 minutes left"),
    alarm("disk.filling", "nvr-3", severity.warning, "/var is 91% full"),
  ];
  const atRig = alarm("pressure.high", "pump-2", severity.critical, "9.4 bar, where 8 is the limit");
  return [
    { second: 0, words: "The depot loses power.", play: () => depot.publish("network", atDepot) },
    {
      second: 5,
      words: "A storm at oslo. Its alarms overtake it, and tickets takes the rest at 25/s.",
      play: () => oslo.publish("network", [...many(1500, flap), ...atOslo]),
    },
    {
      second: 12,
      words: "The service checkout stops answering. It is suspected, and then has failed.",
      play: live(false),
    },
    {
      second: 20,
      words: "The thin line to rig fails. Its readings wait there on disk, and its contract cannot be kept.",
      play: cable.cut,
    },
    {
      second: 40,
      words: "A flood of readings at rig, and then an alarm, of which hq cannot yet know.",
      play: () => rig.publish("plant", [...many(3000, (index) => reading(index % 6, index)), atRig]),
    },
    { second: 55, words: "The line is back. The alarm crosses first.", play: cable.mend },
    { second: 70, words: "The service checkout answers again.", play: live(true) },
    {
      second: 95,
      words: "All is mended.",
      play: () =>
        Promise.all([
          oslo.publish("network", atOslo.map(cleared)),
          depot.publish("network", atDepot.map(cleared)),
          rig.publish("plant", cleared(atRig)),
        ]),
    },
  ];
}

/** Plays the same two minutes again and again, over a steady trickle of routine events. */
export async function makeTrouble(sites: Sites, say: (text: string) => unknown): Promise<never> {
  const service = { isAlive: true };
  const interval = "1s";
  await Promise.all([
    sites.oslo.trace("checkout", { interval, isAlive: () => service.isAlive }),
    sites.hq.trace("ticket-system", { interval }),
    sites.depot.trace("cameras", { interval }),
    sites.rig.trace("pump-control", { interval }),
  ]);
  const all = scenes(sites, service);
  for (let second = 0; ; second = (second + 1) % roundSeconds) {
    const tick = sleep(1000);
    for (const { words, play } of all.filter((scene) => scene.second === second)) {
      await play();
      say(words);
    }
    await Promise.all([
      sites.oslo.publish(
        "network",
        many(3 + (second % 3), (index) => flap(second + index)),
      ),
      sites.depot.publish("network", flap(second)),
      sites.oslo.publish("payments", { type: "payment.made", data: { amount: 100 + second } }),
      sites.rig.publish("wellhead", { ...reading(0, second), type: "well.reading", subject: "well-1" }),
      sites.rig.publish(
        "plant",
        many(6, (index) => reading(index, second)),
      ),
    ]);
    for (const arrivals of sites.received) arrivals.clear();
    await tick;
  }
}
