import { spawn } from "node:child_process";
import type { Cancel, Clock } from "../../broker/ports/clock.js";
import { limits } from "../../protocol/limits.js";
import { formatDuration } from "../../protocol/units.js";

export interface Command {
  readonly program: string;
  readonly args: readonly string[];
  readonly directory: string | undefined;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly timeoutMs: number;
}

export interface Exit {
  /** The exit status, or the name of the signal that ended it. */
  readonly status: number | string;
  /** The end of its standard error. */
  readonly errors: string;
}

/** Something that it left running may hold its standard error open for ever. */
const outputWaitMs = 500;
const hasGroups = process.platform !== "win32";

/** Runs a program to its end. Rejects if it cannot start, or had to be killed, with all that it started. */
export function run(command: Command, input: string, clock: Clock, signal: AbortSignal): Promise<Exit> {
  const { program, args, directory, env, timeoutMs } = command;
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const child = spawn(program, args, { cwd: directory, env, detached: hasGroups, stdio: ["pipe", "ignore", "pipe"] });
    let errors = Buffer.alloc(0);
    let cancelOutputWait: Cancel | undefined;

    const stopWatching = (): void => {
      cancelTimeout();
      signal.removeEventListener("abort", abort);
    };
    const fail = (error: Error): void => {
      stopWatching();
      reject(error);
    };
    const kill = (why: string): void => {
      try {
        if (child.pid !== undefined) process.kill(hasGroups ? -child.pid : child.pid, "SIGKILL");
      } catch {
        // It has just ended by itself.
      }
      fail(new Error(why));
    };
    const abort = (): void => kill("the send was called off");
    const cancelTimeout = clock.after(timeoutMs, () => kill(`it did not end in ${formatDuration(timeoutMs)}`));
    signal.addEventListener("abort", abort);

    child.on("error", fail);
    child.on("exit", () => {
      stopWatching();
      cancelOutputWait = clock.after(outputWaitMs, () => child.stderr.destroy());
    });
    child.on("close", (code, signalName) => {
      cancelOutputWait?.();
      resolve({ status: code ?? signalName ?? "unknown", errors: errors.toString() });
    });
    // With no file descriptors left, there are no pipes either, and only the error follows.
    if (child.pid === undefined) return;
    child.stderr.on("data", (chunk: Buffer) => {
      errors = Buffer.concat([errors, chunk]).subarray(-limits.sinkAnswerBytes);
    });
    // A program need not read its input. Its exit status is the verdict.
    child.stdin.on("error", () => {}).end(input);
  });
}
