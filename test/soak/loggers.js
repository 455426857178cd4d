import { appendFileSync } from "node:fs";
import { connect } from "node:net";

/** At each site, a program writes a log file that an input follows, and a device sends syslog over TCP. */
export class Loggers {
  /** By site: the lines of its file, and for each connection, its `lines` and the `pid` that took it. */
  #written = new Map();

  constructor(traffic, sites) {
    this.traffic = traffic;
    this.sites = sites;
  }

  start() {
    for (const site of this.sites) {
      const written = { file: [], connections: [] };
      this.#written.set(site, written);
      this.traffic.t.after(() => written.connections.at(-1)?.socket.destroy());
      this.traffic.repeat([100, 900], () => {
        const line = `${site.name}-file-${written.file.length}`;
        appendFileSync(site.logFile, `${line}\n`);
        written.file.push(line);
        this.#send(site, written.connections);
      });
    }
  }

  #send(site, connections) {
    if (connections.at(-1)?.socket.destroyed !== false) {
      const socket = connect(site.syslogPort, "127.0.0.1").on("error", () => {});
      connections.push({ socket: socket.resume(), lines: [] });
    }
    const { socket, lines } = connections.at(-1);
    const line = `${site.name}-syslog${connections.length}-${lines.length}`;
    socket.write(`<14>Jan  1 00:00:00 router app: ${line}\n`);
    lines.push(line);
  }

  get counts() {
    const all = [...this.#written.values()].flatMap(({ file, connections }) => [
      file,
      ...connections.map(({ lines }) => lines),
    ]);
    return { lines: all.flat().length };
  }

  async check(none) {
    const logs = new Map();
    for (const site of this.sites)
      logs.set(
        site,
        (await site.records("logs")).map(({ event }) => event.data.message),
      );
    for (const [origin, { file, connections }] of this.#written) {
      const from = (site, way) => logs.get(site).filter((line) => line.startsWith(`${origin.name}-${way}-`));
      // The end of a process loses the end of its connection, but nothing may be missing before that.
      const owed = connections.map(({ socket, lines }, index) => {
        const way = `syslog${index + 1}`;
        return [way, socket.destroyed ? lines.slice(0, from(origin, way).length) : lines];
      });
      for (const site of origin.path)
        for (const [way, lines] of [["file", file], ...owed])
          none(
            `${site.name} does not hold ${origin.name}'s lines once and in order`,
            differences(from(site, way), lines),
          );
    }
  }
}

function differences(held, owed) {
  const pairs = Array.from({ length: Math.max(held.length, owed.length) }, (_, at) => [held[at], owed[at]]);
  return pairs.filter(([a, b]) => a !== b).map(([a, b]) => `${a} for ${b}`);
}
