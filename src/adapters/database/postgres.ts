import { isIP, Socket } from "node:net";
import type { Client, ClientConfig } from "pg";
import type { InputContext } from "../../broker/inputs/input.js";
import { SpecError, within } from "../../protocol/resources/check.js";
import { quote } from "../../protocol/wording.js";
import { Destination, type Outbound, readCa } from "../network/destination.js";
import { type Database, longestRow, queryTimeoutMs, type Row, type Selection } from "./database.js";

const connectTimeoutMs = 10_000;
const example = "postgres://user:password@host:5432/database";

/** Never quotes the URL, which holds a password. */
function parseUrl(
  text: string,
): Record<"host" | "user" | "password" | "database", string> & { port: number; tls: string } {
  const refuse = (reason: string): never => {
    throw new SpecError(["postgres"], reason);
  };
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^postgres(ql)?:$/.test(url.protocol) || url.hostname === "" || url.username === "") {
    return refuse(`write a URL like ${example}, with any of @ : / # ? % in the password percent-encoded.`);
  }
  const other = [...url.searchParams.keys()].find((key) => key !== "sslmode");
  if (other !== undefined) refuse(`the parameter ${quote(other)} is not supported. Only sslmode is.`);
  const tls = url.searchParams.get("sslmode") ?? "disable";
  if (!["disable", "require", "verify-full"].includes(tls)) refuse("write sslmode=disable, require or verify-full.");
  try {
    const parts = [url.hostname, url.username, url.password, url.pathname.slice(1)];
    const [host = "", user = "", password = "", database = ""] = parts.map(decodeURIComponent);
    return { host, user, password, database: database || user, port: Number(url.port || 5432), tls };
  } catch {
    return refuse("a % in the URL must be written %25.");
  }
}

export class PostgresDatabase implements Database {
  readonly label: string;
  readonly #config: ClientConfig;
  /** Absent for a Unix socket. */
  readonly #destination: Destination | undefined;
  #socket: Socket | undefined;
  #client: Client | undefined;
  #revision = 0;

  constructor(url: string, ca: string | undefined, context: InputContext, outbound: Outbound) {
    const { host, port, user, password, database, tls } = parseUrl(url);
    const declaration = { declaredBy: context.declaredBy, clock: context.broker.clock };
    if (host.startsWith("/")) context.localPath(host);
    else this.#destination = within(["postgres"], () => new Destination(host, outbound, declaration));
    this.label = `${host}:${port}/${database}`;
    const verified = tls === "verify-full" || ca !== undefined;
    const ssl = { rejectUnauthorized: verified, ca: readCa(ca, outbound, declaration) };
    const name = this.#destination?.host ?? host;
    this.#config = {
      ...{ host: name, port, user, database },
      // As a function, so that an empty one does not fall back on the broker's own PGPASSWORD or .pgpass.
      password: () => password,
      ssl: verified || tls === "require" ? { ...ssl, ...(isIP(name) ? { host: name } : {}) } : false,
      application_name: "tocsin",
      keepAlive: true,
      connectionTimeoutMillis: connectTimeoutMs,
      query_timeout: queryTimeoutMs + connectTimeoutMs,
    };
  }

  async select({ from, cursor, rest }: Selection): Promise<Row[]> {
    if (this.#revision !== (this.#destination?.revision ?? 0)) await this.close();
    const rows = `SELECT ${cursor}::text AS id, row_to_json(polled.*)::text AS json FROM ${from} ${rest}`;
    const text = `SELECT id, CASE WHEN octet_length(json) <= ${longestRow} THEN json END FROM (${rows}) AS found`;
    try {
      const client = this.#client ?? (await this.#connect());
      await client.query(`BEGIN READ ONLY; SET LOCAL statement_timeout = ${queryTimeoutMs}`);
      // The extended protocol takes one statement only.
      const query = { text, rowMode: "array", queryMode: "extended" } as const;
      const result = await client.query<[string | null, string | null]>(query);
      await client.query("ROLLBACK");
      return result.rows;
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    void this.#client?.end().catch(() => {});
    this.#socket?.destroy();
    this.#client = this.#socket = undefined;
  }

  async #connect(): Promise<Client> {
    const { default: pg } = await import("pg");
    const destination = this.#destination;
    destination?.check();
    this.#revision = destination?.revision ?? 0;
    const socket = new Socket();
    this.#socket = socket;
    if (destination) {
      // The driver offers no way to pass the guard's `lookup`.
      const dial = socket.connect.bind(socket);
      const connect = (port: number): Socket => dial({ port, host: destination.host, lookup: destination.lookup });
      Object.assign(socket, { connect });
    }
    const client = new pg.Client({ ...this.#config, stream: () => socket });
    client.on("error", () => {
      if (this.#client === client) void this.close();
    });
    await client.connect();
    this.#client = client;
    return client;
  }
}
