import { once } from "node:events";
import { createServer } from "node:net";

/** A TCP port on loopback, for a program that cannot choose its own or must keep it across a restart. */
export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
