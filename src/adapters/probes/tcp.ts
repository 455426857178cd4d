import { once } from "node:events";
import { connect } from "node:net";
import type { ProbeType } from "../../broker/ports/probe.js";
import { checked } from "../../protocol/resources/fields.js";
import { parseAddress } from "../network/address.js";
import { Destination, type Outbound } from "../network/destination.js";
import { timed } from "./target.js";

/** Up when the port takes a connection. */
export function tcpProbe(outbound: Outbound): ProbeType<string> {
  return {
    schema: checked(parseAddress, "db.example:5432"),
    create(address, context) {
      const { host, port } = parseAddress(address);
      const destination = new Destination(host, outbound, context);
      return (signal) =>
        timed(context.clock, async () => {
          destination.check();
          const socket = connect({ host: destination.host, port, lookup: destination.lookup }).on("error", () => {});
          await once(socket, "connect", { signal }).finally(() => socket.destroy());
          return {};
        });
    },
  };
}
