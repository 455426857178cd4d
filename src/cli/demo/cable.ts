import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

export interface Cable {
  readonly url: string;
  /** Ends every connection, and refuses more until it is mended. */
  cut(): void;
  mend(): void;
}

/** Stands for a line that can fail: a relay on loopback, to a broker of the demo. It lasts as long as the process. */
export async function layCable(to: string): Promise<Cable> {
  const { hostname, port } = new URL(to);
  const sockets = new Set<Socket>();
  let isCut = false;
  const server = createServer((near) => {
    if (isCut) return void near.destroy();
    const far = connect(Number(port), hostname.replace(/^\[|\]$/g, ""));
    const join = (from: Socket, onto: Socket): void => {
      sockets.add(from.setNoDelay());
      from.on("error", () => {}).on("close", () => sockets.delete(from) && onto.destroy());
      from.pipe(onto);
    };
    join(near, far);
    join(far, near);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    cut() {
      isCut = true;
      for (const socket of sockets) socket.destroy();
    },
    mend() {
      isCut = false;
    },
  };
}
