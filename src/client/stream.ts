import { type ClientFrame, encodeFrame, type ServerFrame, streamPath, streamVersion } from "../protocol/frames.js";
import { messageOf, TocsinError } from "../protocol/problem.js";
import type { Http } from "./http.js";
import type { Socket } from "./platform.js";
import { backoff, closedError, deferred, isPassing, sleep, type Timer } from "./waiting.js";

export interface StreamListener {
  up?(): void;
  /** Whatever was sent and not answered may or may not have arrived. Also called for each attempt that fails. */
  down?(cause: TocsinError): void;
}

const silentBeats = 3;

/** A WebSocket to the broker which, once it has been up, comes back by itself. */
export class Stream {
  readonly listeners = new Set<StreamListener>();
  /** They hear the frames that are about no consumer, and ignore ops that they do not know. */
  readonly answers = new Set<(header: ServerFrame) => void>();
  /** By consumer id: the one listener that hears the frames about it. */
  readonly consumers = new Map<number, (header: ServerFrame, lines: string) => void>();
  /** From hello to welcome. */
  roundTripMs = 0;
  readonly #closing = new AbortController();
  #socket: Socket | undefined;
  #drop: ((cause: TocsinError, gently?: boolean) => void) | undefined;
  #lastId = 0;
  #failures = 0;

  constructor(private readonly http: Http) {}

  get up(): boolean {
    return this.#socket !== undefined;
  }

  get closed(): boolean {
    return this.#closing.signal.aborted;
  }

  /** For consumers and acknowledgements. None is used twice, on any socket. */
  newId(): number {
    return ++this.#lastId;
  }

  send(header: ClientFrame, lines?: string): void {
    this.#socket?.send(encodeFrame(header, lines));
  }

  /** With whatever else leaves when the program next waits, unless the socket has gone by then. */
  sendSoon(header: ClientFrame): void {
    const socket = this.#socket;
    this.http.platform.soon(() => socket === this.#socket && this.send(header));
  }

  /** One attempt, at the address in use. */
  async open(): Promise<void> {
    const { http } = this;
    const token = await http.token();
    if (this.#closing.signal.aborted) throw closedError();
    const { url } = http;
    const heartbeatMs = Math.min(300_000, Math.max(100, http.timeoutMs / silentBeats));
    const welcomed = deferred();
    let helloAt = 0;
    let silence = 0;
    let dropped = false;

    const drop = (cause: TocsinError, gently = false): void => {
      if (dropped) return;
      dropped = true;
      clearInterval(watch);
      if (gently) socket.close();
      else socket.destroy();
      welcomed.reject(cause);
      if (this.#socket !== socket) return;
      this.#socket = undefined;
      // A broker that drops every connection at once is not redialled at full speed.
      if (performance.now() - helloAt > 1000) this.#failures = 0;
      this.#tell(cause);
      void this.#reconnect();
    };
    const lost = (reason: string): void => {
      if (!dropped) drop(http.unreachable(url, reason));
    };
    const receive = (header: ServerFrame, lines: string): void => {
      if (header.op === "beat") this.send(header);
      else if (header.op === "error") drop(TocsinError.fromProblem(header.problem));
      else if (header.op === "welcome") {
        this.roundTripMs = performance.now() - helloAt;
        this.#socket = socket;
        http.learn(header.addresses);
        welcomed.resolve();
        for (const listener of [...this.listeners]) listener.up?.();
      } else if (header.op === "deliver" || header.op === "ended") this.consumers.get(header.id)?.(header, lines);
      else for (const listener of this.answers) listener(header);
    };
    const socket = http.platform.open(url.replace(/^http/, "ws") + streamPath, {
      opened() {
        helloAt = performance.now();
        socket.send(encodeFrame({ op: "hello", version: streamVersion, token, heartbeatMs }));
      },
      alive() {
        silence = 0;
      },
      frame(text) {
        silence = 0;
        const found = text.indexOf("\n");
        const end = found < 0 ? text.length : found;
        const header = parseHeader(text.slice(0, end));
        if (!header) lost("it does not speak Tocsin's protocol");
        else if (!dropped) receive(header, text.slice(end + 1));
      },
      closed: lost,
    });
    // Silence is counted in beats and not in time, so a program that was itself paused blames nobody.
    const watch: Timer = setInterval(() => {
      if (++silence >= silentBeats) lost("it did not answer in time");
      // The broker's own beat may be stuck behind deliveries on a slow link.
      else if (this.#socket === socket) this.send({ op: "beat" });
    }, heartbeatMs);
    this.#drop = drop;
    return welcomed.promise;
  }

  close(): void {
    this.#closing.abort();
    this.#drop?.(closedError(), this.up);
  }

  async #reconnect(): Promise<void> {
    const { signal } = this.#closing;
    while (!signal.aborted) {
      await sleep(backoff(this.#failures++), signal);
      try {
        return await this.open();
      } catch (error) {
        if (signal.aborted) return;
        const known = error instanceof TocsinError;
        const cause = known ? error : new TocsinError("unavailable", `No token could be had: ${messageOf(error)}`);
        if (!isPassing(cause)) this.#failures++;
        this.#tell(cause);
      }
    }
  }

  #tell(cause: TocsinError): void {
    for (const listener of [...this.listeners]) listener.down?.(cause);
  }
}

function parseHeader(line: string): ServerFrame | undefined {
  try {
    const header = JSON.parse(line) as ServerFrame;
    return typeof header.op === "string" ? header : undefined;
  } catch {
    return undefined;
  }
}
