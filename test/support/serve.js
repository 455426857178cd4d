import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";
import { eventually } from "./eventually.js";
import { scratch } from "./scratch.js";

export const program = fileURLToPath(new URL("../../bin/tocsin.js", import.meta.url));

const running = new Set();
process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

/** Starts a program and gathers its output. `ended` gives `{ code, signal, stdout, stderr }`. */
export function launch([command, ...args], { env, ...options } = {}) {
  const child = spawn(command, args, {
    stdio: ["ignore", "pipe", "pipe"],
    ...options,
    env: { ...process.env, ...env },
  });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream]?.setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  running.add(child);
  const ended = new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (code, signal) => {
      running.delete(child);
      resolve({ code, signal, ...output });
    });
  });
  return { child, output, ended };
}

/** Runs `tocsin ARGS` to its end. */
export const tocsin = (args, options) => launch([process.execPath, program, ...args], options).ended;

/** The URL that a launched `tocsin serve` announces. Rejects with its output if it ends first. */
export function announcedUrl({ child, output, ended }) {
  return new Promise((resolve, reject) => {
    child.stdout.on("data", () => {
      const url = /listening on (\S+)\n/.exec(output.stdout)?.[1];
      if (url) resolve(url);
    });
    ended.then(({ code, stderr }) => reject(new Error(`tocsin serve ended with status ${code}:\n${stderr}`)), reject);
  });
}

/**
 * Runs the real `tocsin serve` in a scratch directory, on a free port that it keeps across restarts.
 *
 * `config` is an object or YAML text. Options: `t` (a test, at whose end it is killed), `directory`, `env`, `args`,
 * `listen`, `token` (for `request`; default: the config's) and `command` (in place of `node bin/tocsin.js`).
 */
export async function serve(config = {}, options = {}) {
  const served = new Served(options);
  options.t?.after(() => served.kill());
  served.writeConfig(config);
  await served.start();
  return served;
}

class Served {
  #options;
  #run;

  constructor(options) {
    this.#options = options;
    this.directory = options.directory ?? scratch();
    this.configPath = join(this.directory, "tocsin.yaml");
    this.dataPath = join(this.directory, "data");
  }

  get pid() {
    return this.#run.child.pid;
  }

  /** What the present run has logged so far. */
  get log() {
    const lines = this.#run.output.stderr.split("\n").slice(0, -1);
    return lines.filter((line) => line.startsWith("{")).map((line) => JSON.parse(line));
  }

  writeConfig(config) {
    this.token = this.#options.token ?? config.auth?.adminToken;
    writeFileSync(this.configPath, typeof config === "string" ? config : stringify(config));
  }

  async start() {
    const { command = [process.execPath, program], args = [], env, listen = "127.0.0.1:0" } = this.#options;
    const address = this.url ? listen.replace(/\d+$/, new URL(this.url).port) : listen;
    const flags = ["--config", this.configPath, "--listen", address, ...args];
    this.#run = launch([...command, "serve", ...flags], { cwd: this.directory, env });
    this.url = await announcedUrl(this.#run);
  }

  signal(name) {
    this.#run.child.kill(name);
  }

  /** Stops it gracefully, and gives `{ code, signal, stdout, stderr }`. */
  stop(signal = "SIGTERM") {
    this.signal(signal);
    return this.#run.ended;
  }

  kill() {
    return this.stop("SIGKILL");
  }

  async restart(signal) {
    await this.stop(signal);
    await this.start();
  }

  /** Sends SIGHUP, after writing the config if one is given, and gives the line that reports the outcome. */
  reload(config) {
    if (config !== undefined) this.writeConfig(config);
    const before = this.log.length;
    this.signal("SIGHUP");
    return eventually(() => {
      const line = this.log.slice(before).find(({ msg }) => /^The config was (not )?reloaded/.test(msg));
      if (!line) throw new Error("It has not reported a reload.");
      return line;
    });
  }

  /** One HTTP request. A body that is not text goes as JSON, and a JSON answer is parsed. */
  async request(method, path, body, headers = {}) {
    const response = await fetch(this.url + path, {
      method,
      headers: {
        ...(body !== undefined && { "content-type": "application/json" }),
        ...(this.token && { authorization: `Bearer ${this.token}` }),
        ...headers,
      },
      body: body === undefined || typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = /json/.test(response.headers.get("content-type") ?? "");
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : text };
  }
}
