import { once } from "node:events";
import { connect } from "node:net";
import type { SendMailOptions } from "nodemailer";
import type { Destination } from "../network/destination.js";

export interface Relay {
  readonly destination: Destination;
  readonly port: number;
  readonly tls: "starttls" | "implicit" | "none";
  readonly ca: string | undefined;
  readonly auth: { readonly user: string; readonly pass: string } | undefined;
}

/**
 * Hands one message over, on a connection of its own, and gives the recipients that the server turned down. The socket
 * is opened here rather than by nodemailer, so that it passes the guard and `signal` can end it at any stage.
 */
export async function submit(relay: Relay, message: SendMailOptions, signal: AbortSignal): Promise<readonly string[]> {
  const { destination, port, tls, ca, auth } = relay;
  const { createTransport } = await import("nodemailer");
  signal.throwIfAborted();
  destination.check();
  const socket = connect({ host: destination.host, port, lookup: destination.lookup, noDelay: true });
  const aborted = once(signal, "abort").then(() => Promise.reject(signal.reason));
  const converse = async (): Promise<readonly string[]> => {
    await once(socket, "connect");
    const transport = createTransport({
      connection: socket,
      host: destination.host,
      port,
      secure: tls === "implicit",
      requireTLS: tls === "starttls",
      ignoreTLS: tls === "none",
      tls: { ca },
      auth,
      disableFileAccess: true,
      disableUrlAccess: true,
    });
    return (await transport.sendMail(message)).rejected.map(String);
  };
  // nodemailer reports errors while it holds the socket. One that comes before or after must not end the process.
  socket.on("error", () => {});
  try {
    return await Promise.race([converse(), aborted]);
  } finally {
    socket.destroy();
  }
}
