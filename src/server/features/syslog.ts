import { syslogInput } from "../../adapters/syslog/input.js";
import { feature } from "../feature.js";

/** The syslog input. The sink is with the others in `sinks.ts`, behind their guard. */
export const syslog = feature({ create: () => ({ plugin: { inputs: { syslog: syslogInput } } }) });
