import { exitStatus } from "./failure.js";

const graceMs = 5000;

/** Aborts on Ctrl-C or SIGTERM, so that a command can finish cleanly. If that hangs, or on a second signal, it ends. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  const giveUp = (): never => process.exit(exitStatus.failed);
  for (const name of ["SIGINT", "SIGTERM"]) {
    process.on(name, () => {
      if (controller.signal.aborted) giveUp();
      controller.abort();
      setTimeout(giveUp, graceMs).unref();
    });
  }
  return controller.signal;
}
