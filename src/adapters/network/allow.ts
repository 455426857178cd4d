import { BlockList, isIP } from "node:net";
import { z } from "zod";
import { TocsinError } from "../../protocol/problem.js";
import { SpecError } from "../../protocol/resources/check.js";
import { checked } from "../../protocol/resources/fields.js";
import { quote } from "../../protocol/wording.js";
import { isLoopback, parseAddress, plainAddress } from "./address.js";

const anyone = "anyone";
const rememberedSenders = 10_000;

function parseNetwork(text: string): [address: string, prefix: number, family: "ipv4" | "ipv6"] {
  const [, address = "", prefix] = /^([^/%]+)(?:\/(\d{1,3}))?$/.exec(text.trim()) ?? [];
  const version = isIP(address);
  const bits = version === 4 ? 32 : 128;
  if (version === 0 || Number(prefix ?? bits) > bits) {
    throw new TocsinError(
      "invalid",
      `${quote(text)} is not a network. Write one like 10.0.0.0/8, 192.168.1.7 or fd00::/8, or the word ${anyone}.`,
    );
  }
  return [address, Number(prefix ?? bits), version === 4 ? "ipv4" : "ipv6"];
}

/** The `allow` key of a listener's options. */
export const allowedNetworks = z
  .array(checked((text) => text === anyone || parseNetwork(text), "10.0.0.0/8"))
  .min(1)
  .max(1000)
  .describe("The networks that may send, or [anyone].");

/** A test of senders' addresses. With no list, whoever can reach the socket may send. */
export function allowList(networks: readonly string[] | undefined): (address: string) => boolean {
  if (networks === undefined || networks.includes(anyone)) return () => true;
  const list = new BlockList();
  for (const network of networks) list.addSubnet(...parseNetwork(network));
  // A check costs microseconds, and UDP asks for every datagram.
  const answers = new Map<string, boolean>();
  return (address) => {
    let allowed = answers.get(address);
    if (allowed === undefined) {
      const plain = plainAddress(address).replace(/%.*/, "");
      allowed = list.check(plain, plain.includes(":") ? "ipv6" : "ipv4");
      if (answers.size >= rememberedSenders) answers.clear();
      answers.set(address, allowed);
    }
    return allowed;
  };
}

/**
 * Refuses a listener that strangers could reach, unless its spec says who may send. Skip it for a listener whose
 * senders must all prove who they are.
 */
export function checkExposure(addresses: readonly (string | undefined)[], allow: readonly string[] | undefined): void {
  const exposed = addresses.find((address) => address !== undefined && !isLoopback(parseAddress(address).host));
  if (exposed === undefined || allow !== undefined) return;
  throw new SpecError(
    [],
    `${exposed} can be reached from other machines, so say who may send: add allow: [10.0.0.0/8] with your networks, or allow: [${anyone}].`,
  );
}
