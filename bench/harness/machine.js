import { readFileSync, statfsSync } from "node:fs";
import { availableParallelism, cpus, loadavg, tmpdir, totalmem } from "node:os";

/** Milliseconds on the system's monotonic clock, which all processes share. */
export const now = () => Number(process.hrtime.bigint()) / 1e6;

const tmpfsMagic = 0x01021994;

export function describeMachine() {
  const memory = `${(totalmem() / 2 ** 30).toFixed(0)} GiB`;
  const lines = [
    `${availableParallelism()} cores of ${cpus()[0]?.model}, ${memory}, Node ${process.version}, load ${loadavg()[0].toFixed(1)}`,
  ];
  if (statfsSync(tmpdir()).type === tmpfsMagic) {
    lines.push(`WARNING: ${tmpdir()} is in memory, where an fsync costs nothing. Set TMPDIR to a directory on a disk.`);
  }
  return lines;
}

function field(pid, file, name) {
  const found = new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/${file}`, "utf8"));
  if (!found) throw new Error(`/proc/${pid}/${file} has no ${name}.`);
  return Number(found[1]);
}

/** User and system time of all threads. Linux reports it in hundredths of a second. */
export function cpuSeconds(pid, { userOnly = false } = {}) {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const [user, system] = stat
    .slice(stat.lastIndexOf(")") + 2)
    .split(" ")
    .slice(11, 13);
  return (Number(user) + (userOnly ? 0 : Number(system))) / 100;
}

/** The most resident memory that the process has ever had, in millions of bytes. */
export const peakMegabytes = (pid) => (field(pid, "status", "VmHWM") * 1024) / 1e6;

export const residentMegabytes = (pid) => (field(pid, "status", "VmRSS") * 1024) / 1e6;

/** What the process has caused to be sent to storage, in whole pages. */
export const bytesWritten = (pid) => field(pid, "io", "write_bytes");
