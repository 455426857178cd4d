import { randomInt } from "node:crypto";
import { connect } from "tocsin";
import { joinGroup } from "tocsin/multicast";
import { serve } from "../support/serve.js";

export const upTo = (count) => Array.from({ length: count }, (_, n) => n);
export const numbered = (count, more) => upTo(count).map((data) => ({ type: "reading", data, ...more }));

/** A real broker, `hq`, whose group `lan` carries `network` on the loopback interface alone. */
export async function served(t, spec = {}, config = {}) {
  const address = `239.255.${randomInt(256)}.${randomInt(1, 250)}:${randomInt(20_000, 30_000)}`;
  const lan = { channel: "network", address, interface: "127.0.0.1", ttl: 0, ...spec };
  const broker = await serve({ name: "hq", groups: { lan }, ...config }, { t });
  const client = await connect(broker.url, { token: broker.token });
  t.after(() => client.close({ timeout: 0 }));
  return { broker, client, address, status: async (name = "lan") => (await client.get("groups", name)).status };
}

export async function member(t, client, options) {
  const group = await joinGroup(client, { group: "lan", onTransport() {}, ...options });
  t.after(() => group.leave());
  return group;
}

export async function take(group, count) {
  const items = [];
  for await (const item of group) if (items.push(item) === count) break;
  return items;
}

export function listen(group) {
  const records = [];
  const ended = (async () => {
    for await (const item of group) records.push(item);
  })();
  ended.catch(() => {});
  return { records, ended };
}
