import type { Feature } from "./feature.js";
import { agent } from "./features/agent.js";
import { alarms } from "./features/alarms.js";
import { history } from "./features/history.js";
import { inputs } from "./features/inputs.js";
import { links } from "./features/links.js";
import { mqtt } from "./features/mqtt.js";
import { multicast } from "./features/multicast.js";
import { polls } from "./features/polls.js";
import { routing } from "./features/routing.js";
import { sinks } from "./features/sinks.js";
import { snmp } from "./features/snmp.js";
import { stream } from "./features/stream.js";
import { syslog } from "./features/syslog.js";

/** Everything that a broker is wired with, in the order in which it starts. Each has a file in `features/`. */
export const features: readonly Feature[] = [
  // One to a line.
  sinks,
  snmp,
  syslog,
  polls,
  mqtt,
  multicast,
  stream,
  links,
  alarms,
  agent,
  inputs,
  history,
  // Last, since it stamps events as the others have admitted them.
  routing,
];
