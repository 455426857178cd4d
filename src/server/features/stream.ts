import { streamEndpoint } from "../../adapters/stream/endpoint.js";
import { feature } from "../feature.js";

/** The WebSocket protocol that the SDK speaks. */
export const stream = feature({
  create: (_, host) => ({
    endpoints(broker) {
      const [{ whereabouts }, { relay }] = [broker, host];
      const { upgrade, close } = streamEndpoint(
        broker,
        host.authenticate,
        whereabouts && relay && { whereabouts, relay },
      );
      return { upgrades: { "/v1/stream": upgrade }, close };
    },
  }),
});
