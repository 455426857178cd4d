// A plug-in with a sink, a matcher and a policy. List it in the config: plugins: [./plugin.mjs]
import { appendFile } from "node:fs/promises";

/** @type {import("tocsin/server").Plugin} */
export default {
  sinks: {
    // sink: { ndjson: { path: /var/log/events.ndjson } }
    ndjson: {
      create({ path }, { declaredBy }) {
        if (typeof path !== "string") throw new Error("Give the file's path.");
        if (declaredBy !== "file") throw new Error("Only the config file may name a file to write.");
        return {
          batch: 1000,
          async send(deliveries) {
            await appendFile(path, deliveries.map(({ entry }) => `${entry.text}\n`).join(""), { flush: true });
            return { outcome: "delivered" };
          },
        };
      },
    },
  },

  matchers: {
    // match: { largerThan: 4096 }
    largerThan: {
      create: (length) => (event) => event.text.length > length,
    },
  },

  policies: {
    // lanes: [{ name: rest, policies: { notBefore: 2030-01-31T09:00:00Z } }]
    notBefore: {
      create(time) {
        const opening = Date.parse(time);
        if (Number.isNaN(opening)) throw new Error("Write a time like 2030-01-31T09:00:00Z.");
        return { wait: (_entry, now) => opening - now.wall };
      },
    },
  },
};
