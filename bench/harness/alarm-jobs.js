import { routineEvent } from "./events.js";
import { now } from "./machine.js";

const perCall = 500;
const unconfirmedCalls = 20;

/** Publishes `count` events, which go round `alarms` keys. Of the events after the first round, `changing` set a new severity. */
export async function storm(client, { alarms, count, changing = 0 }) {
  const started = now();
  let sent = 0;
  function next() {
    const device = sent++ % alarms;
    const event = routineEvent();
    event.subject = `device-${device}`;
    event.alarmkey = `device-${device}/link`;
    event.severitynumber = Math.random() < changing ? 18 : 17;
    event.data.rack = `rack-${device % 10_000}`;
    return event;
  }
  async function keepSending() {
    while (sent < count) await client.publish("bench", Array.from({ length: perCall }, next));
  }
  await Promise.all(Array.from({ length: unconfirmedCalls }, keepSending));
  return { started };
}
