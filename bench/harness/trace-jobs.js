import assert from "node:assert/strict";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { now } from "./machine.js";
import { until } from "./rig.js";

const traced = new Map();
let delays = [];
let stopping;

export async function register(client, { names, ...options }) {
  const all = await Promise.all(names.map((name) => client.trace(name, options)));
  for (const each of all) traced.set(each.name, each);
}

/** Each entity answers three pings and no more. Gives the time of each one's last answer. */
export function fallSilent(client, { names }) {
  async function one(name) {
    let [answers, last] = [0, 0];
    function isAlive() {
      if (answers++ < 3) last = Date.now();
      return answers <= 3;
    }
    await client.trace(name, { interval: "1s", isAlive });
    await until("three pings", () => answers >= 3, 100);
    return [name, last];
  }
  return Promise.all(names.map(one));
}

/** Every entity changes its state and reports its load, `rounds` times. */
export async function churn(_client, { rounds }) {
  for (let round = 0; round < rounds; round++) {
    const state = round % 2 ? "ready" : "recovering";
    await Promise.all([...traced.values()].flatMap((each) => [each.setState(state), each.load({ round })]));
  }
}

/** Stamped changes of one entity's state or, with no `name`, stamped events. */
export async function change(client, { name, count, gapMs }) {
  for (let sent = 0; sent < count; sent++) {
    const reason = String(now());
    await (name
      ? traced.get(name).setState("ready", reason)
      : client.publish("plain", { type: "t", data: { reason } }));
    await sleep(gapMs);
  }
}

/** Resolves once each tracker has the current state. */
export async function follow(client, { name, key, trackers }) {
  stopping = new AbortController();
  delays = [];
  const { signal } = stopping;
  // Every tracker listens to it, which Node would take for a leak.
  setMaxListeners(Math.max(trackers, 10), signal);
  async function one() {
    const items = name ? client.track(name, { key, signal }) : client.tail("plain", { signal });
    if (name) assert.equal((await items.next()).value.confidential, key !== undefined);
    void (async () => {
      for await (const item of items) delays.push(now() - Number(item.reason ?? item.event.data.reason));
    })();
  }
  await Promise.all(Array.from({ length: trackers }, one));
}

export async function collect(_client, { count }) {
  await until("the traces", () => delays.length >= count);
  stopping.abort();
  return delays;
}
