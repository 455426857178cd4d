import { setTimeout as sleep } from "node:timers/promises";

const hour = 3_600_000;

/**
 * Each takes hold of one `part` of a site, so faults of different parts overlap. `run` has the site, `hold()`, which
 * waits for as long as the fault lasts, and `pick`.
 */
export const faults = {
  kill: {
    part: "process",
    ends: true,
    async run(site, hold) {
      await site.stop("SIGKILL");
      await hold();
      await site.start();
    },
  },
  "kill twice": {
    part: "process",
    ends: true,
    async run(site, _hold, pick) {
      await site.stop("SIGKILL");
      const starting = site.start().catch(() => {});
      await Promise.race([starting, sleep(pick([300, 600, 1000, 3000]))]);
      await Promise.all([site.stop("SIGKILL"), starting]);
      await site.start();
    },
  },
  restart: {
    part: "process",
    ends: true,
    async run(site) {
      await site.stop("SIGTERM");
      await site.start();
    },
  },
  pause: {
    part: "process",
    async run(site, hold) {
      site.signal("SIGSTOP");
      await hold();
      site.signal("SIGCONT");
    },
  },
  cut: {
    part: "line",
    needs: (site) => site.line,
    async run({ line }, hold, pick) {
      Object.assign(
        line,
        pick([{ deaf: true }, { mute: true }, { deaf: true, mute: true }, { refusesUpgrades: true }]),
      );
      if (line.refusesUpgrades) line.cut();
      await hold();
      Object.assign(line, { deaf: false, mute: false, refusesUpgrades: false }).cut();
    },
  },
  "full disk": {
    part: "disk",
    needs: (site) => site.hasOwnDisk,
    async run(site, hold) {
      site.fillDisk();
      await hold();
      site.freeDisk();
    },
  },
  "clock jump": {
    part: "clock",
    async run(site, hold, pick) {
      site.setClock(pick([40_000, -40_000, 3 * hour, -3 * hour, hour - Date.now()]));
      await hold();
      site.setClock(0);
    },
  },
};

/** Starts a fault every few seconds, and resolves when the last has been mended. Gives how many there were of each. */
export async function inflict(sites, { ms, gapMs, pick, note, mayEnd }) {
  const counts = Object.fromEntries(Object.keys(faults).map((name) => [name, 0]));
  const busy = new Map();
  const failures = [];
  const end = performance.now() + ms;
  // The kinds take turns, so that even a short run has them all.
  for (let turn = 0; performance.now() < end && failures.length === 0; turn++) {
    await sleep(gapMs * pick([0.1, 0.5, 1, 2.4]));
    const [name, { part, ends, needs = () => true, run }] =
      Object.entries(faults)[(turn * 3) % Object.keys(faults).length];
    const site = pick(sites.filter((each) => needs(each) && !busy.has(each.name + part) && (!ends || mayEnd(each))));
    if (site === undefined) continue;
    const lastsMs = gapMs * pick([0.1, 0.5, 1, 2, 4, 8]);
    note(`${site.name}: ${name}, ${lastsMs / 1000} s`);
    counts[name]++;
    const hold = () => sleep(Math.min(lastsMs, Math.max(gapMs, end - performance.now())));
    const running = run(site, hold, pick).catch((error) => failures.push(error));
    busy.set(
      site.name + part,
      running.then(() => busy.delete(site.name + part)),
    );
  }
  await Promise.all(busy.values());
  if (failures.length > 0) throw failures[0];
  return counts;
}
