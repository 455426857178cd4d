import type { BrokerApi } from "../api.js";
import type { Caller } from "./caller.js";
import { guardedChannels } from "./guarded-channels.js";

/**
 * The broker as one caller may use it: the one place where roles are enforced. What is not allowed is refused with
 * `forbidden`, and what is read holds only what the caller may see.
 */
export function brokerFor(broker: BrokerApi, caller: Caller): BrokerApi {
  if (caller.isAdministrator) return broker;
  const refuse = (): never => {
    throw caller.refusal("do this", "Only an administrator may.");
  };
  const closed = <Api extends object>(): Api => new Proxy({} as Api, { get: () => refuse });
  const own: Partial<BrokerApi> = {
    channels: guardedChannels(broker.channels, caller, "subscribe"),
    subscriptions: closed(),
    resources: closed(),
    async status() {
      caller.requireWholly("query", "*");
      return broker.status();
    },
  };
  return new Proxy(broker, {
    get(_, key: keyof BrokerApi) {
      const member = own[key] ?? broker[key];
      return typeof member === "function" ? member.bind(broker) : member;
    },
  });
}
