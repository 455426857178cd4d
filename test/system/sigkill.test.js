import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { connect } from "../../dist/client/index.js";
import { eventually } from "../support/eventually.js";
import { Ledger } from "../support/ledger.js";
import { serve } from "../support/serve.js";

const seed = Number(process.env.TOCSIN_TEST_SEED ?? 1);
const kills = Number(process.env.TOCSIN_TEST_KILLS ?? 20);

const everything = { channel: "load", from: "earliest", maxAttempts: 1000, ackWait: "1h" };
const config = {
  subscriptions: {
    pulled: everything,
    streamed: everything,
    brisk: { ...everything, rate: "50/s" },
    // Slower than the kills, so a restart that refilled it would show.
    slow: { ...everything, rate: "6/min" },
    counted: { ...everything, rate: "50/s", limit: { count: 100 } },
  },
};

/** Publishes batches with no pause, and keeps the ids that the broker acknowledged. */
function publisher(name, send) {
  const acknowledged = [];
  let running = true;
  const done = (async () => {
    for (let batch = 0; running; batch++) {
      const events = Array.from({ length: 1 + (batch % 20) }, (_, n) => ({
        id: `${name}-${batch}-${n}`,
        source: name,
        type: "reading",
        severitynumber: [9, 9, 9, 17, 21][(batch + n) % 5],
        data: { padding: "x".repeat(150) },
      }));
      await send(events);
      acknowledged.push(...events.map(({ id }) => id));
    }
  })();
  const stop = () => {
    running = false;
    return done;
  };
  return { acknowledged, stop };
}

/** The answer, or undefined if the broker was down or died first. */
async function attempt(broker, path, body) {
  const answer = await broker.request("POST", path, body).catch(() => sleep(25));
  if (answer) assert.ok(answer.status < 300, `${path} answered ${answer.status}: ${answer.text}`);
  return answer;
}

async function pullUntil(signal, broker, name, ledger) {
  while (!signal.aborted) {
    const asked = performance.now();
    const answer = await attempt(broker, `/v1/subscriptions/${name}/pull`, { max: 500, wait: "200ms" });
    if (answer?.body.finished && answer.body.items.length === 0) await sleep(100);
    if (!answer?.body.items.length) continue;
    const { items } = answer.body;
    ledger.receiveAll(items, asked);
    const receipts = items.map(({ receipt }) => receipt);
    if (!(await attempt(broker, `/v1/subscriptions/${name}/ack`, { receipts }))) continue;
    for (const item of items) ledger.confirm(item);
  }
}

async function stream(client, name, ledger) {
  for await (const delivery of client.consume(name)) {
    ledger.receive(delivery, Number.POSITIVE_INFINITY);
    // An acknowledgement that a kill cuts off promises nothing.
    delivery.ack().then(
      () => ledger.confirm(delivery),
      () => {},
    );
  }
}

async function storedIds(broker) {
  const ids = [];
  for (let after = 0; ; ) {
    const { body } = await broker.request("GET", `/v1/channels/load/events?after=${after}&limit=10000`);
    if (body.next === after) return ids;
    for (const { position, event } of body.items) assert.equal(position, ids.push(event.id), "a position is missing");
    after = body.next;
  }
}

const fewOf = (ids) => ids.slice(0, 5);

test(`${kills} SIGKILLs under load lose nothing, repeat nothing confirmed and break no limit (seed ${seed})`, async (t) => {
  const broker = await serve(config, { t });
  const client = await connect(broker.url);
  const ending = new AbortController();
  const overHttp = async (events) => {
    while (!ending.signal.aborted && !(await attempt(broker, "/v1/channels/load/events", events)));
  };
  const publishers = [
    publisher("http-a", overHttp),
    publisher("http-b", overHttp),
    publisher("sdk-a", (events) => client.publish("load", events)),
    publisher("sdk-b", (events) => client.publish("load", events)),
  ];
  const ledgers = Object.fromEntries(Object.keys(config.subscriptions).map((name) => [name, new Ledger()]));
  const consumers = Object.entries(ledgers).map(([name, ledger]) =>
    name === "streamed" ? stream(client, name, ledger) : pullUntil(ending.signal, broker, name, ledger),
  );
  t.after(async () => {
    ending.abort();
    await Promise.allSettled([...publishers.map(({ stop }) => stop()), client.close(), ...consumers]);
  });

  const progress = () => [
    ...publishers.map(({ acknowledged }) => acknowledged.length),
    ledgers.pulled.confirmed.size,
    ledgers.streamed.confirmed.size,
  ];
  const moments = fc.sample(fc.noBias(fc.nat(250)), { seed, numRuns: kills });
  for (const [round, moment] of moments.entries()) {
    const before = progress();
    await eventually(() =>
      assert.ok(
        progress().every((count, index) => count > before[index]),
        `${progress()}`,
      ),
    );
    await sleep(moment);
    assert.equal((await broker.kill()).signal, "SIGKILL", "it had ended by itself");
    if (round % 5 === 4) {
      // Once more, while it recovers.
      const starting = broker.start().catch(() => {});
      await sleep(moment * 3);
      await Promise.all([broker.kill(), starting]);
    }
    await broker.start();
  }

  await Promise.all(publishers.map(({ stop }) => stop()));
  const acknowledged = publishers.flatMap((each) => each.acknowledged);
  const stored = await storedIds(broker);
  const distinct = new Set(stored);
  assert.deepEqual(fewOf(acknowledged.filter((id) => !distinct.has(id))), [], "acknowledged, and lost");
  assert.equal(stored.length, acknowledged.length, "stored twice");

  for (const name of ["pulled", "streamed"]) {
    await eventually(async () => {
      const { body } = await broker.request("GET", `/v1/subscriptions/${name}`);
      assert.deepEqual(fewOf(stored.filter((id) => !ledgers[name].seen.has(id))), [], `never reached ${name}`);
      assert.equal(body.status.backlog, 0);
    });
  }
  for (const [name, ledger] of Object.entries(ledgers)) {
    assert.deepEqual(fewOf(ledger.repeatedAfterConfirmation), [], `${name} got again what was confirmed`);
  }

  assert.ok(ledgers.brisk.seen.size > kills, "the rate let too little through to be tested");
  assert.ok(ledgers.brisk.worstExcess((ms) => 50 * Math.ceil(ms / 1000)) <= 0, "over 50/s");
  assert.ok(ledgers.slow.worstExcess((ms) => 1 + Math.ceil(ms / 10_000)) <= 0, "faster than one in 10 s");
  await eventually(async () => {
    assert.equal((await broker.request("GET", "/v1/subscriptions/counted")).body.status.state, "finished");
  });
  assert.ok(ledgers.counted.seen.size > 0 && ledgers.counted.seen.size <= 100, `${ledgers.counted.seen.size} of 100`);

  const delivered = Object.entries(ledgers).map(([name, { seen }]) => `${name} ${seen.size}`);
  t.diagnostic(`${stored.length} events stored; delivered: ${delivered.join(", ")}`);
  await client.close();
});
