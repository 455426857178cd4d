import { routineEvent } from "./events.js";

const perCall = 50;
const callsAtOnce = 2;

/**
 * Publishes events whose times are spread over a span, in small commits. One in a thousand is up to an hour late.
 * It answers with what the queries must find.
 */
export async function load(client, { channel, count, from, spanMs }) {
  const found = { bytes: 0, severe: 0, high: 0 };
  let made = 0;
  function next() {
    const lateMs = Math.random() < 0.001 ? Math.random() * 3_600_000 : 0;
    const event = { ...routineEvent(), time: new Date(from + (made++ / count) * spanMs - lateMs).toISOString() };
    found.bytes += JSON.stringify(event).length;
    if (event.severitynumber >= 9) found.severe++;
    if (event.data.celsius > 45 || event.data.used > 1000) found.high++;
    return event;
  }
  async function keepSending() {
    while (made < count) await client.publish(channel, Array.from({ length: perCall }, next));
  }
  await Promise.all(Array.from({ length: callsAtOnce }, keepSending));
  return found;
}
