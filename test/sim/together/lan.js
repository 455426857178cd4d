import { EventEmitter } from "node:events";

const ignore = () => {};

/** UDP sockets on a made-up segment, which delays each datagram and loses the share of them that `loss()` gives. */
export class Lan {
  #sockets = new Set();
  #ports = 40_000;

  constructor(world, loss) {
    this.world = world;
    this.loss = loss;
  }

  /** In place of that of `node:dgram`. */
  createSocket() {
    let own;
    const socket = Object.assign(new EventEmitter(), {
      bind: (port, address) => {
        own = { address, port: port || this.#ports++ };
        this.#sockets.add(socket);
        socket.emit("listening");
      },
      address: () => own,
      send: (datagram, port, address) => this.#carry(datagram, own, { address, port }),
      close: () => this.#sockets.delete(socket),
      getRecvBufferSize: () => Number.POSITIVE_INFINITY,
      setMulticastInterface: ignore,
      setMulticastTTL: ignore,
      addMembership: ignore,
    });
    return socket;
  }

  #carry(datagram, from, to) {
    const { clock, random } = this.world;
    for (const socket of this.#sockets) {
      const { address, port } = socket.address();
      if (address !== to.address || port !== to.port || random() < this.loss()) continue;
      clock.after(random() * 30, () => this.#sockets.has(socket) && socket.emit("message", datagram, from));
    }
  }
}
