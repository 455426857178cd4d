import { commandPlugin } from "../../adapters/command/plugin.js";
import { emailPlugin } from "../../adapters/email/plugin.js";
import { type EgressSpec, egressSpec } from "../../adapters/network/egress.js";
import { syslogSink } from "../../adapters/syslog/sink.js";
import { webhookPlugin } from "../../adapters/webhook/plugin.js";
import { feature } from "../feature.js";

/** The built-in sinks, behind one guard on the addresses that API callers may make them reach. */
export const sinks = feature({
  keys: { egress: egressSpec.optional() },
  create(settings, host) {
    const { outbound } = host;
    const guard = (egress: EgressSpec | undefined): void =>
      outbound.egress.configure({ ...egress, local: host.isOpen() });
    guard(settings.egress);
    return {
      plugin: {
        sinks: {
          ...webhookPlugin(outbound).sinks,
          ...emailPlugin(outbound).sinks,
          ...commandPlugin(outbound).sinks,
          syslog: syslogSink(outbound),
        },
      },
      reload: (next) => guard(next.egress),
    };
  },
});
