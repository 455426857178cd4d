import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

// After a reboot, another process can have the id that a lock names.
const longestHoldMs = 15 * 60_000;

function isAbandoned(path) {
  try {
    const age = Date.now() - statSync(path).mtimeMs;
    const pid = Number(readFileSync(path, "utf8"));
    if (!pid) return age > 5000;
    process.kill(pid, 0);
    return pid === process.pid || age > longestHoldMs;
  } catch (error) {
    return error.code === "ESRCH";
  }
}

function create(path) {
  try {
    writeFileSync(path, String(process.pid), { flag: "wx" });
    return true;
  } catch (error) {
    if (error.code !== "EEXIST") throw error;
    return false;
  }
}

/** Waits until this process alone holds the lock, which it keeps until it exits. */
export async function takeLock(path) {
  let wasAbandoned = false;
  for (let turn = 0; !create(path); turn++) {
    // Only one may clear a dead holder's lock, or the slower would remove the one that the faster has just taken.
    const clearing = `${path}.clearing`;
    if (isAbandoned(path) && create(clearing)) {
      wasAbandoned = isAbandoned(path);
      if (wasAbandoned) rmSync(path, { force: true });
      rmSync(clearing);
      continue;
    }
    if (isAbandoned(clearing)) rmSync(clearing, { force: true });
    if (turn === 10) console.error(`Waiting for another build, which holds ${path}.`);
    await sleep(100);
  }
  process.on("exit", () => rmSync(path, { force: true }));
  return { wasAbandoned };
}
