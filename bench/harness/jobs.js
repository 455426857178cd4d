// What publisher and consumer processes do. Each job takes the process's SDK client and its options.
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../dist/client/index.js";
import { streamLimits } from "../../dist/protocol/frames.js";
import { alarmEvent, routineEvent } from "./events.js";
import { now } from "./machine.js";

const unconfirmedEvents = 10_000;
const step = 1000;
let flooding = false;

/** Publishes as fast as the broker confirms, `perCall` events to a call, until `count`, `ms` or `endFlood`. */
export async function flood(client, { channel, count = Infinity, ms = Infinity, perCall = step, devices, attributes }) {
  const one = () => Object.assign(routineEvent(devices), attributes);
  const next = () => (perCall === 1 ? one() : Array.from({ length: perCall }, one));
  const started = now();
  let sent = 0;
  flooding = true;
  async function keepSending() {
    while (flooding && sent < count && now() - started < ms) {
      sent += step;
      await Promise.all(Array.from({ length: step / perCall }, () => client.publish(channel, next())));
    }
  }
  await Promise.all(Array.from({ length: unconfirmedEvents / step }, keepSending));
  return { started, ended: now(), sent };
}

export function endFlood() {
  flooding = false;
}

/** Publishes single events on a schedule, each stamped with when it left. A slow answer does not hold up the next. */
export async function pace(client, { channel, count, perSecond, alarms = false }) {
  const started = now();
  const confirmations = [];
  for (let index = 0; index < count; index++) {
    const wait = started + (index * 1000) / perSecond - now();
    if (wait > 0) await sleep(wait);
    const event = alarms ? alarmEvent() : routineEvent();
    event.data.sent = now();
    confirmations.push(client.publish(channel, event));
  }
  await Promise.all(confirmations);
}

const taken = { events: 0, delays: [], acks: new Set(), failure: undefined };

export function fail(error) {
  taken.failure = error;
}

/** Counts an event. `ack`, if the server confirms acknowledgements, may be shared by many. */
export function took(event, ack, isFirst = true) {
  const { sent } = event.data;
  if (sent !== undefined) taken.delays.push(now() - sent);
  if (isFirst) taken.events++;
  if (ack === undefined || taken.acks.has(ack)) return;
  taken.acks.add(ack);
  ack.then(() => taken.acks.delete(ack), fail);
}

/** Starts to parse and acknowledge all that the subscriptions deliver. */
export async function consume(client, { subscriptions }) {
  async function take(connection, name) {
    for await (const delivery of connection.consume(name)) took(delivery.event, delivery.ack(), delivery.attempt === 1);
  }
  for (let from = 0; from < subscriptions.length; from += streamLimits.consumers) {
    const connection = from === 0 ? client : await connect(client.url);
    for (const name of subscriptions.slice(from, from + streamLimits.consumers)) take(connection, name).catch(fail);
    // A round trip, so that the connections do not all attach at once.
    await connection.info();
  }
}

const patienceMs = 60_000;

/**
 * Waits until so many events, or so many stamped ones, have come since the last call, and their acknowledgements are
 * durable. It answers with the time of that moment and the stamped events' delays.
 */
export async function received(_client, { events = 0, stamped = 0 }) {
  const missing = () => Math.max(events - taken.events, stamped - taken.delays.length);
  for (let last = { missing: missing(), at: now() }; missing() > 0; await sleep(1)) {
    if (taken.failure) throw taken.failure;
    if (missing() < last.missing) last = { missing: missing(), at: now() };
    if (now() - last.at > patienceMs) throw new Error(`${missing()} events never came.`);
  }
  await Promise.all(taken.acks);
  if (taken.failure) throw taken.failure;
  const result = { ended: now(), events: taken.events, delays: taken.delays };
  Object.assign(taken, { events: 0, delays: [] });
  return result;
}
