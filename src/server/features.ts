import { SpecError } from "../protocol/resources/check.js";
import type { LeafPart, RoutingSpec } from "../protocol/resources/routing.js";
import type { Feature } from "./feature.js";
import { agent } from "./features/agent.js";
import { alarms } from "./features/alarms.js";
import { contracts } from "./features/contracts.js";
import { history } from "./features/history.js";
import { inputs } from "./features/inputs.js";
import { links } from "./features/links.js";
import { modes } from "./features/modes.js";
import { mqtt } from "./features/mqtt.js";
import { multicast } from "./features/multicast.js";
import { polls } from "./features/polls.js";
import { routing } from "./features/routing.js";
import { sinks } from "./features/sinks.js";
import { snmp } from "./features/snmp.js";
import { stream } from "./features/stream.js";
import { syslog } from "./features/syslog.js";
import { tracing } from "./features/tracing.js";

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
  modes,
  alarms,
  tracing,
  agent,
  inputs,
  history,
  contracts,
  // Last, since it stamps events as the others have admitted them.
  routing,
];

const optional: Readonly<Record<LeafPart, Feature>> = { agent, alarms, history, mqtt, multicast, polls, snmp, syslog };

/** Those that a broker with these settings runs. A gateway runs all, since it serves those below it. */
export function featuresFor(settings: Readonly<Record<string, unknown>>): Feature[] {
  const { class: kind, parts } = (settings.routing ?? {}) as RoutingSpec;
  if (parts && kind !== "leaf")
    throw new SpecError(
      ["routing", "parts"],
      "a gateway runs every part. Set routing.class to leaf, or leave this out.",
    );
  const left = Object.entries(optional).filter(([name]) => parts?.includes(name as LeafPart) === false);
  for (const [name, { keys = {} }] of left) {
    const key = Object.keys(keys).find((each) => settings[each] !== undefined);
    if (key) throw new SpecError([key], `this leaf does not run ${name}. Add it to routing.parts.`);
  }
  return features.filter((feature) => left.every(([, each]) => each !== feature));
}
