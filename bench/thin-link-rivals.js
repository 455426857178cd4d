import { setTimeout as sleep } from "node:timers/promises";
import { backlogEvents, badLinks, drive } from "./harness/bad-links.js";
import { now } from "./harness/machine.js";
import { figure } from "./harness/report.js";
import { until } from "./harness/rig.js";
import { backlogged, mosquitto, nats } from "./harness/rivals.js";

export const summary = "NATS leaf nodes and a Mosquitto bridge on the links of thin-link";

async function drain(rig, title, link, { shaper, arrived, send }) {
  const [up] = shaper.directions;
  const before = up.bytes;
  shaper.delay = link.delay;
  shaper.mend();
  // Their time to reconnect and to resume is not counted against them.
  await until(`${title} to resume`, () => up.bytes > before + 10_000);
  const resumed = now();
  const { sent, excess } = await drive(shaper, link, send, rig.size(1, 0.05));
  await sleep(rig.size(5000, 500));
  const ended = now();
  shaper.close();
  const delay = ([id, at]) => Math.max(0, excess(at, arrived.get(id) ?? ended));
  const floor = (ids) => {
    const missing = ids.filter((id) => !arrived.has(id)).length;
    return missing > 0 ? { note: `At least: ${missing} of ${ids.length} had not come when the run ended.` } : {};
  };
  return [
    figure(`${title}: alarm queued in the outage`, "ms", [delay(["queued", resumed])], floor(["queued"])),
    figure(`${title}: alarm mid-drain`, "ms", [...sent].map(delay), floor([...sent.keys()])),
  ];
}

export async function run(rig) {
  const drains = [];
  for (const [rival, start] of Object.entries({ NATS: nats, Mosquitto: mosquitto })) {
    for (const [name, link] of Object.entries(badLinks))
      drains.push([`${rival}, ${name}`, link, await backlogged(rig, start, rig.size(backlogEvents, 5000))]);
  }
  return (await Promise.all(drains.map((each) => drain(rig, ...each)))).flat();
}
