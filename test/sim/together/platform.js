import { KeyObject, sign, verify } from "node:crypto";
import dgram from "node:dgram";
import { syncBuiltinESMExports } from "node:module";
// Loaded now, since a broker would load it in real time, when it first signs.
import "jose";

/** Takes from Node what would make a seed run differently twice: its sockets, its random numbers, and its threads. */
export function replacePlatform({ random }, lan) {
  dgram.createSocket = () => lan.createSocket();
  syncBuiltinESMExports();
  Math.random = random;
  crypto.subtle.sign = async (_, key, data) => sign(null, data, KeyObject.from(key));
  crypto.subtle.verify = async (_, key, signature, data) => verify(null, data, KeyObject.from(key), signature);
}
