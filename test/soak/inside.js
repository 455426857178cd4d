// Loaded into each broker of a soak, with --import. Both signals are ignored by a process that does not yet hear them.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { isMainThread } from "node:worker_threads";

const trueTime = Date.now;
let offset = 0;
const setClock = () => {
  offset = Number(readFileSync("clock", "utf8"));
};

function measure() {
  globalThis.gc();
  const { heapUsed, arrayBuffers, rss } = process.memoryUsage();
  const [descriptors, handles] = [readdirSync("/dev/fd").length, process.getActiveResourcesInfo().length];
  const [heapMB, rssMB] = [heapUsed + arrayBuffers, rss].map((bytes) => Math.round(bytes / 1e5) / 10);
  writeFileSync("samples", `${JSON.stringify({ pid: process.pid, heapMB, rssMB, descriptors, handles })}\n`, {
    flag: "a",
  });
}

if (isMainThread) {
  process.on("SIGWINCH", setClock).on("SIGURG", measure);
  setClock();
  Date.now = () => trueTime() + offset;
}
