import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./scratch.js";
import { launch, program } from "./serve.js";

/** The real `tocsin` command, pointed at a broker from `serve`, in a directory of its own. */
export function cliFor(broker) {
  const cwd = scratch();
  const env = { TOCSIN_URL: broker.url, TOCSIN_TOKEN: broker.token ?? "" };

  /** Leaves it running, with its standard input open. */
  const start = (args, options = {}) =>
    launch([process.execPath, program, ...args], { cwd, stdio: "pipe", ...options, env: { ...env, ...options.env } });

  /** Runs it to its end, and gives `{ code, stdout, stderr }`. */
  function run(args, { input, ...options } = {}) {
    const { child, ended } = start(args, options);
    child.stdin?.on("error", () => {}).end(input);
    return ended;
  }

  /** Its output, which must have been a success. */
  async function ok(args, options) {
    const { code, stdout, stderr } = await run(args, options);
    assert.equal(code, 0, stderr);
    return stdout;
  }

  /** Its complaint, which must have been one line with this exit status. */
  async function refused(status, args, options) {
    const { code, stderr } = await run(args, options);
    assert.match(stderr, /^tocsin: .*\n$/);
    assert.equal(code, status, stderr);
    return stderr;
  }

  function file(name, content) {
    writeFileSync(join(cwd, name), content);
    return name;
  }

  return {
    cwd,
    start,
    run,
    ok,
    refused,
    file,
    json: async (args, options) => JSON.parse(await ok([...args, "--json"], options)),
  };
}
