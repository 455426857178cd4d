import { once } from "node:events";
import { createServer, IncomingMessage, type Server, type ServerOptions } from "node:http";
import { createServer as createSecureServer, Server as SecureServer } from "node:https";
import type { AddressInfo, Socket } from "node:net";
import type { Duplex } from "node:stream";
import type { BrokerApi } from "../../broker/api.js";
import type { Authenticator } from "../../broker/authenticator.js";
import { limits } from "../../protocol/limits.js";
import { messageOf, TocsinError } from "../../protocol/problem.js";
import { Dispatcher } from "./dispatcher.js";
import { Guard, type GuardOptions } from "./guard.js";
import type { Route } from "./route.js";
import { mountRoutes } from "./router.js";
import type { Probes } from "./routes/operations.js";
import { routeTable } from "./table.js";

/** PEM. */
export interface Tls {
  readonly cert: string | Buffer;
  readonly key: string | Buffer;
}

export type Upgrade = (request: IncomingMessage, socket: Duplex, head: Buffer) => void;

export interface HttpOptions extends GuardOptions, Probes {
  readonly port: number;
  readonly tls?: Tls | undefined;
  readonly authenticate: Authenticator;
  readonly routes?: readonly Route[] | undefined;
  /** WebSocket endpoints by path. Host and Origin are checked first; the token is theirs to check. */
  readonly upgrades?: Readonly<Record<string, Upgrade>> | undefined;
  /** In place of the stated limits. */
  readonly limits?: Partial<Record<"connections" | "bodiesBytes" | "stallMs", number>> | undefined;
}

export interface HttpServer {
  readonly port: number;
  /** A new certificate, for new connections. */
  setTls(tls: Tls): void;
  /** Stops listening, ends pulls and streams, and answers what is in progress. WebSockets are their owners' to close. */
  close(): Promise<void>;
}

/** Connections beyond the limit that are told why they are refused. Any more are dropped unheard. */
const toldOfLimit = 256;
/** Longer than the idle limit of common proxies and clients, so that they are the ones to close. */
const keepAliveMs = 75_000;
/** The largest request takes about half of this at 32 kbit/s. */
const requestMs = 2 * 60 * 60_000;
const graceMs = 5000;

export async function startHttp(broker: BrokerApi, options: HttpOptions): Promise<HttpServer> {
  const { connections, bodiesBytes, stallMs } = { ...limits, ...options.limits };
  const guard = new Guard(options);
  const upgrades = new Map(Object.entries(options.upgrades ?? {}));
  const sockets = new Set<Socket>();
  const excess = new WeakSet<Socket>();

  const refusal = (request: IncomingMessage): TocsinError | undefined =>
    excess.has(request.socket)
      ? new TocsinError("unavailable", `The broker has its limit of ${connections} connections. Close some, or wait.`)
      : guard.refusal(request.headers);
  const upgradeFor = (request: IncomingMessage): Upgrade | undefined =>
    request.headers.upgrade?.toLowerCase() === "websocket" && !refusal(request)
      ? upgrades.get(request.url?.split("?")[0] ?? "")
      : undefined;

  const settings: ServerOptions = {
    IncomingMessage: upgradingOnly((request) => upgradeFor(request) !== undefined),
    // Node's own refusal has no body, and the browsers that the Host check is for always send one.
    requireHostHeader: false,
    maxHeaderSize: limits.headerBytes,
    headersTimeout: stallMs,
    requestTimeout: requestMs,
    connectionsCheckingInterval: Math.ceil(stallMs / 4),
    keepAliveTimeout: keepAliveMs,
    // Finds a peer that vanished during a long pull.
    keepAlive: true,
    keepAliveInitialDelay: 30_000,
    noDelay: true,
  };
  const { tls } = options;
  const server: Server = tls
    ? createSecureServer({ ...settings, cert: tls.cert, key: tls.key, handshakeTimeout: stallMs })
    : createServer(settings);
  server.maxConnections = connections + toldOfLimit;
  server.on("connection", (socket: Socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket));
  });
  server.on(tls ? "secureConnection" : "connection", (socket: Socket) => {
    if (sockets.size > connections) excess.add(socket);
  });
  server.on("upgrade", (request: IncomingMessage, socket: Duplex, head: Buffer) => {
    socket.on("error", () => socket.destroy());
    upgradeFor(request)?.(request, socket, head);
  });
  broker.meters.collect("gauge", "http_connections", "Open connections, WebSockets included.", [], () => [
    [{}, sockets.size],
  ]);

  const { authenticate } = options;
  const dispatcher = new Dispatcher(broker, { authenticate, guard, refusal, bodiesBytes, stallMs });
  await mountRoutes(server, routeTable(broker, options, [...upgrades.keys()], options.routes ?? []), dispatcher);
  await once(server.listen({ host: options.host, port: options.port, backlog: 4096 }), "listening");
  server.on("error", (error) => broker.logger.error({ error: messageOf(error) }, "A connection could not be accepted"));

  return {
    port: (server.address() as AddressInfo).port,
    setTls({ cert, key }) {
      if (server instanceof SecureServer) server.setSecureContext({ cert, key });
      else throw new TocsinError("conflict", "The broker started without TLS. Restart it to turn TLS on.");
    },
    async close() {
      server.close();
      setTimeout(() => {
        for (const socket of sockets) socket.destroy();
      }, graceMs).unref();
      await dispatcher.drain();
      server.closeAllConnections();
    },
  };
}

/**
 * Once a server takes any upgrade, Node hands it every request with an Upgrade header as a bare socket, among them the
 * ordinary ones on which Java and `curl --http2` offer h2c. It decides by reading `upgrade`, so with this class all
 * but the wanted ones stay ordinary requests, and get ordinary answers and refusals.
 */
function upgradingOnly(wanted: (request: IncomingMessage) => boolean): typeof IncomingMessage {
  const offered = Symbol("offered");
  type Offering = IncomingMessage & { [offered]?: boolean };
  class Request extends IncomingMessage {}
  Object.defineProperty(Request.prototype, "upgrade", {
    get(this: Offering): boolean {
      return this[offered] === true && wanted(this);
    },
    set(this: Offering, value: boolean) {
      this[offered] = value;
    },
  });
  return Request;
}
