import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { constants } from "node:os";

const stopSignals: readonly NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGQUIT", "SIGHUP"];
const passedSignals: readonly NodeJS.Signals[] = [...stopSignals, "SIGUSR1", "SIGUSR2"];

export interface Ending {
  /** As a shell would give it. */
  readonly status: number;
  readonly signal?: NodeJS.Signals | undefined;
  /** It ended as it was told to, by a signal that was passed on. */
  readonly isAsked?: boolean;
  /** Why it could not be started. */
  readonly error?: string;
}

/** A command that runs as if nothing stood around it: it has the same streams, and gets the signals. */
export class Wrapped {
  readonly started: Promise<void>;
  readonly ended: Promise<Ending>;
  readonly #pid: number | undefined;

  constructor([program = "", ...args]: readonly string[]) {
    const passed = new Set<NodeJS.Signals>();
    for (const name of passedSignals) {
      process.on(name, () => {
        passed.add(name);
        child.kill(name);
      });
    }
    const child = spawn(program, args, { stdio: "inherit" });
    this.#pid = child.pid;
    this.started = new Promise((resolve) => child.once("spawn", resolve));
    this.ended = new Promise((resolve) => {
      child.on("error", ({ code, message }: NodeJS.ErrnoException) => {
        if (child.pid !== undefined) return;
        const isMissing = code === "ENOENT";
        resolve({ status: isMissing ? 127 : 126, error: isMissing ? `${program} was not found.` : `${message}.` });
      });
      child.once("exit", (code, signal) => {
        const statusOf = (name: NodeJS.Signals): number => 128 + constants.signals[name];
        const status = signal ? statusOf(signal) : (code ?? 0);
        const isAsked = stopSignals.some((name) => passed.has(name) && status === statusOf(name));
        resolve({ status, signal: signal ?? undefined, isAsked });
      });
    });
  }

  /** Whether it has been stopped, as by SIGSTOP. Only Linux tells. */
  get isStopped(): boolean {
    try {
      const stat = readFileSync(`/proc/${this.#pid}/stat`, "latin1");
      return stat[stat.lastIndexOf(")") + 2] === "T";
    } catch {
      return false;
    }
  }
}
