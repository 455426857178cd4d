import { z } from "zod";
import { LocalUtilities, utilitiesSpec } from "../../adapters/command/utilities.js";
import { agentRoutes } from "../../adapters/http/routes/agent.js";
import { httpProbe } from "../../adapters/probes/http.js";
import { pingProbe } from "../../adapters/probes/ping.js";
import { snmpProbe } from "../../adapters/probes/snmp.js";
import { systemProbe } from "../../adapters/probes/system.js";
import { tableProbe } from "../../adapters/probes/table.js";
import { tcpProbe } from "../../adapters/probes/tcp.js";
import { programSource } from "../../adapters/programs/source.js";
import { QuickJsSandbox } from "../../adapters/sandbox/quickjs.js";
import { Agent } from "../../broker/agent/agent.js";
import { logProbe, valueProbe } from "../../broker/agent/own-probes.js";
import { agentSettings } from "../../broker/agent/settings.js";
import { feature } from "../feature.js";
import { linksOf } from "./links.js";
import { itemsOf } from "./modes.js";

const urns = z
  .record(
    z.string().regex(/^urn:/i, "a key here starts with urn:"),
    z
      .url({ protocol: /^https?$/, error: "this is not an http or https URL." })
      .regex(/\/\/.*\//, "end its host with /."),
  )
  .describe("For each start of a URN, the start of the URL at which such programs are found.");

const agentKey = agentSettings.extend({ utilities: utilitiesSpec.optional(), urns: urns.optional() });

export type AgentKey = z.input<typeof agentKey>;

/** Knowledge, obligations, programs, policies and requests. */
export const agent = feature({
  keys: { agent: agentKey.optional() },
  create({ agent: first = {} }, { directory, outbound, identity }) {
    let settings = first;
    let made: Agent;
    const probes = {
      system: systemProbe(directory),
      snmp: snmpProbe(outbound),
      ping: pingProbe(outbound),
      tcp: tcpProbe(outbound),
      http: httpProbe(outbound),
      log: logProbe,
      table: tableProbe(directory),
      value: valueProbe,
    };
    return {
      kinds(broker) {
        const { name, clock } = broker;
        made = new Agent(broker, settings, {
          identity,
          links: linksOf(broker),
          items: itemsOf(broker).items,
          probes,
          utilities: new LocalUtilities(() => settings.utilities ?? {}, directory, clock),
          sandbox: new QuickJsSandbox(clock),
          programSource: programSource({
            broker: name,
            clock,
            outbound,
            urns: () => settings.urns ?? {},
          }),
        });
        return made.kinds;
      },
      endpoints: () => ({ routes: agentRoutes(made) }),
      reload({ agent: next = {} }) {
        settings = next;
        made.configure(next);
      },
    };
  },
});
