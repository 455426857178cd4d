import { execFileSync } from "node:child_process";
import { chownSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { eventually } from "../support/eventually.js";
import { freePort } from "../support/free-port.js";
import { skipUnless } from "../support/needs.js";
import { scratch } from "../support/scratch.js";
import { launch } from "../support/serve.js";

const versions = "/usr/lib/postgresql";
const bin = existsSync(versions) ? join(versions, readdirSync(versions).at(-1), "bin") : undefined;

export const needsPostgres = skipUnless(bin, "PostgreSQL is not installed");

/** A real server of the test's own, on a free loopback port. */
export async function startPostgres(t) {
  const cwd = scratch();
  const id = (flag) => Number(execFileSync("id", [flag, "postgres"]));
  // It refuses to run as root.
  const user = process.getuid() === 0 ? { uid: id("-u"), gid: id("-g") } : undefined;
  if (user) chownSync(cwd, user.uid, user.gid);
  const run = (name, args) => launch([join(bin, name), "-D", "data", ...args.split(" ")], { cwd, ...user });
  const { code, stderr } = await run("initdb", "-U tocsin -A trust -E UTF8 --locale C --no-sync").ended;
  if (code !== 0) throw new Error(stderr);
  const port = await freePort();
  const server = run("postgres", `-F -h 127.0.0.1 -p ${port} -k ${cwd}`);
  t.after(() => server.child.kill("SIGQUIT") && server.ended);
  const url = `postgres://tocsin:secret@127.0.0.1:${port}/postgres`;
  const connect = () =>
    eventually(async () => {
      const client = new pg.Client(url).on("error", () => {});
      await client.connect();
      return client;
    });
  return { url, connect };
}
