import { commandPlugin } from "../../adapters/command/plugin.js";
import { emailPlugin } from "../../adapters/email/plugin.js";
import { Egress, egressSpec } from "../../adapters/network/egress.js";
import { syslogSink } from "../../adapters/syslog/sink.js";
import { webhookPlugin } from "../../adapters/webhook/plugin.js";
import { feature } from "../feature.js";

/** The built-in sinks, behind one guard on the addresses that API callers may make them reach. */
export const sinks = feature({
  keys: { egress: egressSpec.optional() },
  create(settings, host) {
    const egress = new Egress({ ...settings.egress, local: host.isOpen() });
    const outbound = { egress, directory: host.directory };
    return {
      plugin: {
        sinks: {
          ...webhookPlugin(outbound).sinks,
          ...emailPlugin(outbound).sinks,
          ...commandPlugin(outbound).sinks,
          syslog: syslogSink(outbound),
        },
      },
      reload: (next) => egress.configure({ ...next.egress, local: host.isOpen() }),
    };
  },
});
