import type { ProbeType } from "../../broker/ports/probe.js";
import { oneLine } from "../../core/notices/clip.js";
import { formatDuration } from "../../protocol/units.js";
import { inheritedEnvironment, run } from "../command/run.js";
import { connectionFault, Destination, type Outbound } from "../network/destination.js";
import { addressOf, hostField } from "./target.js";

/** One echo. Every ping has its own flag for the wait, so the wait is ended from outside. */
const once = process.platform === "win32" ? ["-n", "1"] : ["-n", "-c", "1"];

/** Up when the host answers an ICMP echo. Node has no raw sockets, so this runs the system's `ping`, with no shell. */
export function pingProbe(outbound: Outbound): ProbeType<string> {
  return {
    schema: hostField,
    create(host, context) {
      const destination = new Destination(host, outbound, context);
      const { clock, timeoutMs } = context;
      const env = { ...inheritedEnvironment(), LC_ALL: "C" };
      return async (signal) => {
        const address = await addressOf(destination).catch((error: unknown) => {
          throw new Error(connectionFault(error));
        });
        const command = { program: "ping", args: [...once, address], directory: undefined, env, timeoutMs };
        const exit = await run({ ...command, keepsOutput: true }, "", clock, signal).catch(
          (error: NodeJS.ErrnoException) => {
            if (error.code === "ENOENT")
              throw new Error("there is no ping program. Install one, such as iputils-ping.");
            throw error.code ? error : new Error(`no answer in ${formatDuration(timeoutMs)}.`);
          },
        );
        const ms = /[=<]\s*([\d.]+)\s*ms/.exec(exit.output)?.[1];
        if (exit.status === 0 && ms !== undefined) return { ms: Number(ms) };
        throw new Error(oneLine(exit.errors, 200) || "it does not answer.");
      };
    },
  };
}
