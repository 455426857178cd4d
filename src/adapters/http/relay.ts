import { once } from "node:events";
import { Agent, type ClientRequest, createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import {
  createServer as createSecureServer,
  Agent as SecureAgent,
  Server as SecureServer,
  request as secureRequest,
} from "node:https";
import { type AddressInfo, isIP, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { rootCertificates } from "node:tls";
import { limits } from "../../protocol/limits.js";
import { TocsinError } from "../../protocol/problem.js";
import { problemReply, refuseUnreadable } from "./problems.js";
import type { Tls } from "./server.js";

/** Marks a request that has been passed on once, so that two brokers cannot pass it back and forth. */
const relayed = "tocsin-relayed";
const hopByHop = ["connection", "keep-alive", "transfer-encoding"];

/** The main port of a broker that does not lead. It passes everything to the one that does, which makes every check. */
export class Relay {
  #leader: URL | undefined;
  readonly #server;
  readonly #agents;
  readonly #sockets = new Set<Socket>();
  /** Ends what is under way with the present leader. */
  readonly #underWay = new Set<() => void>();

  constructor(tls: Tls | undefined) {
    const settings = { maxHeaderSize: limits.headerBytes, requestTimeout: 0, keepAliveTimeout: 75_000, noDelay: true };
    this.#server = tls ? createSecureServer({ ...settings, ...tls }) : createServer(settings);
    this.#server.maxConnections = limits.connections;
    // Brokers that share a certificate, or the authority at the end of its chain, trust each other.
    const trust = tls && { ca: [...rootCertificates, tls.cert] };
    const pool = { keepAlive: true, timeout: 60_000 };
    this.#agents = { plain: new Agent(pool), secure: new SecureAgent({ ...pool, ...trust }) };
    this.#server
      .on("connection", (socket: Socket) => this.#sockets.add(socket.on("close", () => this.#sockets.delete(socket))))
      .on("clientError", refuseUnreadable)
      .on("request", (asked: IncomingMessage, answer: ServerResponse) => this.#pass(asked, answer))
      .on("upgrade", (asked: IncomingMessage, socket: Duplex, head: Buffer) => this.#tunnel(asked, socket, head));
  }

  /** Resolves with the port. */
  async listen(address: { host: string; port: number }): Promise<number> {
    await once(this.#server.listen({ ...address, backlog: 4096 }), "listening");
    return (this.#server.address() as AddressInfo).port;
  }

  setTls(tls: Tls): void {
    if (this.#server instanceof SecureServer) this.#server.setSecureContext(tls);
  }

  /** Undefined while nobody leads. */
  follow(url: string | undefined): void {
    const leader = url === undefined ? undefined : new URL(url);
    if (leader?.href === this.#leader?.href) return;
    this.#leader = leader;
    for (const end of this.#underWay) end();
  }

  async close(): Promise<void> {
    this.follow(undefined);
    const closed = new Promise((resolve) => this.#server.close(resolve));
    for (const socket of this.#sockets) socket.destroySoon();
    setTimeout(() => this.#server.closeAllConnections(), 200).unref();
    await closed;
    for (const agent of Object.values(this.#agents)) agent.destroy();
  }

  #open({ method, url, headers }: IncomingMessage, upgrade = false): ClientRequest | undefined {
    const leader = this.#leader;
    if (!leader || relayed in headers) return undefined;
    const { connection: _, ...kept } = headers;
    const options = { method, path: url, headers: { ...(upgrade ? headers : kept), [relayed]: "1" } };
    if (leader.protocol === "http:") return request(leader, { ...options, agent: this.#agents.plain });
    // The certificate is checked against the leader's own name, and not against the Host that the client sent.
    const servername = isIP(leader.hostname.replace(/^\[|\]$/g, "")) ? "" : leader.hostname;
    return secureRequest(leader, { ...options, servername, agent: this.#agents.secure });
  }

  #pass(asked: IncomingMessage, answer: ServerResponse): void {
    if (asked.url === "/healthz")
      return void answer.writeHead(200, { "content-type": "application/json" }).end('{"status":"ok"}');
    const refuse = (detail: string): void => {
      if (answer.headersSent) return void answer.destroy();
      const { status, headers, body } = problemReply(new TocsinError("unavailable", detail).problem);
      asked.unpipe().resume();
      answer.writeHead(status, headers).end(body);
    };
    const onward = this.#open(asked);
    if (!onward) return void refuse("No broker leads the cluster just now, and nothing was done. Try again.");
    const end = (): void => void onward.destroy(new Error("it no longer leads"));
    this.#underWay.add(end);
    answer.on("close", () => this.#underWay.delete(end) && !answer.writableFinished && end());
    onward.on("error", ({ message }) => {
      if (answer.writableEnded) return;
      refuse(`The cluster's leader did not answer (${message}). It may or may not have acted; try again.`);
    });
    onward.on("response", (reply) => {
      const headers = Object.entries(reply.headers).filter(([name]) => !hopByHop.includes(name));
      answer.writeHead(reply.statusCode ?? 502, Object.fromEntries(headers)).flushHeaders();
      reply.on("error", () => answer.destroy()).pipe(answer);
    });
    asked.pipe(onward);
  }

  #tunnel(asked: IncomingMessage, near: Duplex, head: Buffer): void {
    const onward = this.#open(asked, true);
    let far: Duplex | undefined;
    const end = (): void => {
      this.#underWay.delete(end);
      for (const side of [onward, near, far]) side?.destroy();
    };
    near.on("error", end).on("close", end);
    if (!onward)
      return void near.end("HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\ncontent-length: 0\r\n\r\n");
    this.#underWay.add(end);
    const begin = ({ statusCode, statusMessage, headers }: IncomingMessage): void => {
      const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
      near.write(`HTTP/1.1 ${statusCode} ${statusMessage}\r\n${lines.join("")}\r\n`);
    };
    onward.on("error", end).on("response", (refusal) => {
      delete refusal.headers["transfer-encoding"];
      begin(refusal);
      refusal.on("error", end).pipe(near);
    });
    onward.on("upgrade", (reply, socket, rest) => {
      far = socket.setNoDelay().setTimeout(0).on("error", end);
      begin(reply);
      near.write(rest);
      socket.write(head);
      socket.pipe(near).pipe(socket);
    });
    onward.end();
  }
}
