import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { CloudEvent } from "../../protocol/event.js";

/** When each event first came, by id, on the clock of `performance.now()`. */
export type Arrivals = Map<string, number>;

export interface Receiver {
  /** A webhook address of its own, and what has come to it. */
  endpoint(name: string): { url: string; arrivals: Arrivals };
  close(): void;
}

/** Stands for a ticket system: an HTTP server on loopback that accepts one event a request. */
export async function startReceiver(): Promise<Receiver> {
  const endpoints = new Map<string, Arrivals>();
  const server = createServer(async (request, response) => {
    const event = (await json(request).catch(() => undefined)) as CloudEvent | undefined;
    const arrivals = endpoints.get(request.url ?? "");
    if (event && arrivals && !arrivals.has(event.id)) arrivals.set(event.id, performance.now());
    response.writeHead(event && arrivals ? 204 : 400).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    endpoint(name) {
      const arrivals: Arrivals = new Map();
      endpoints.set(`/${name}`, arrivals);
      return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${name}`, arrivals };
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
