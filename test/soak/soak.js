import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "../support/broker.js";
import { Entities } from "./entities.js";
import { inflict } from "./faults.js";
import { brokenBeside, brokenPromises, waiting } from "./history.js";
import { Holders } from "./holders.js";
import { leaks, lowWater } from "./leaks.js";
import { Loggers } from "./loggers.js";
import { Site } from "./site.js";
import { Traffic } from "./traffic.js";

const healingMs = 120_000;

function picker(seed) {
  const random = seededRandom(seed);
  return (items) => items[Math.floor(random() * items.length)];
}

/**
 * Runs hq ← north ← oslo and hq ← bergen under load and faults, lets them heal, and checks the history. `t.after` takes
 * what must be undone. If a promise broke, the brokers' directories are copied to `keep`.
 */
export async function soak(t, { ms, seed, perSecond, gapMs, keep, note = () => {} }) {
  const hq = new Site("hq");
  const north = new Site("north", hq);
  const sites = [hq, north, new Site("oslo", north), new Site("bergen", hq)];
  const traffic = new Traffic(t, { pick: picker(seed + 1), perSecond: perSecond / sites.length });
  const hook = await traffic.hook("hq/hooked");
  const diskMB = Math.ceil(128 + (perSecond * ms) / 1e6);
  for (const site of sites) await site.open(t, { diskMB, hook });
  for (const site of sites) await traffic.join(site);
  const others = [Holders, Loggers, Entities].map((Other) => new Other(traffic, sites));
  for (const other of others) await other.start();

  // A leak shows only in a process that lives, so the gateways are spared after the first part.
  const sparedFrom = performance.now() + ms * 0.4;
  const mayEnd = (site) => performance.now() < sparedFrom || (site !== hq && site !== north);
  const measuring = setInterval(() => [hq, north].map((site) => site.measure()), Math.max(2000, ms / 90));
  t.after(() => clearInterval(measuring));
  const faults = await inflict(sites, { ms, gapMs, pick: picker(seed), note, mayEnd });

  note("Everything is mended.");
  const deadline = performance.now() + healingMs;
  const stuck = sleep(healingMs, undefined, { ref: false });
  assert.ok(
    await Promise.race([traffic.endPublishing(), stuck]),
    `A publisher is still refused. ${sites.flatMap((site) => site.complaints)}`,
  );
  let broken;
  for (let isFinal = false; !isFinal; ) {
    await sleep(1000);
    isFinal = performance.now() > deadline;
    broken = await waiting(sites);
    // These must have settled first: comparing a long history stalls this process, in which the entities run.
    if (broken.length === 0 || isFinal) broken.push(...(await brokenBeside(others)));
    if (broken.length > 0 && !isFinal) continue;
    // Two brokers are not read at one moment, so only what stays wrong counts.
    broken.push(...(await brokenPromises(sites, traffic)));
    isFinal ||= broken.length === 0 || broken.some((line) => /stored twice|got again|surprised/.test(line));
  }

  for (const other of others) await other.end?.();
  const memory = Object.fromEntries([hq, north].map((site) => [site.name, lowWater(site.samples())]));
  for (const site of sites) {
    await site.stop("SIGTERM");
    broken.push(...[...leaks(memory[site.name]), ...new Set(site.complaints)].map((line) => `${site.name}: ${line}`));
  }
  if (keep && broken.length > 0)
    for (const site of sites) cpSync(site.directory, join(keep, site.name), { recursive: true });
  const deliveries = [...traffic.ledgers.values()].reduce((sum, { seen }) => sum + seen.size, 0);
  const beside = Object.assign({}, ...others.map(({ counts }) => counts));
  return { events: traffic.acknowledged.length, deliveries, beside, faults, memory, broken };
}
