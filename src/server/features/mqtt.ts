import { Hub } from "../../adapters/mqtt/hub.js";
import { mqttPlugin } from "../../adapters/mqtt/plugin.js";
import { feature } from "../feature.js";

/** The MQTT server, and the input that subscribes to another. */
export const mqtt = feature({
  create(_, host) {
    const hub = new Hub();
    return {
      plugin: mqttPlugin(hub, host, host.outbound),
      // Even with no MQTT input left, or the sessions that one left behind would never expire.
      start: async (broker) => void (await hub.sessions(broker)),
      stop: () => hub.stop(),
    };
  },
});
