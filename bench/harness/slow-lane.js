// A subscription, "tickets", whose routine lane is so slow that a backlog stays.
import { now } from "./machine.js";
import { until } from "./rig.js";

export const alarms = { name: "alarms", filter: "severitynumber >= 17" };
export const slow = { channel: "bench", lanes: [alarms, { name: "rest", rate: "400/min" }] };

export function backlogOf(broker) {
  return until(
    "the backlog to be counted",
    async () => {
      const status = await broker.statusOf("tickets");
      return status.lanes.every(({ counting }) => !counting) && status;
    },
    100,
  ).then(({ backlog }) => backlog);
}

/** Stops the broker and starts it again. It counts as working once a new alarm has passed through it. */
export async function restart(rig, stopped, signal) {
  // An event that is stored just before the signal leaves the log as a busy broker would.
  await stopped.request("POST", "/v1/channels/bench/events", { type: "last.words", data: {} });
  await stopped.stop(signal);
  const broker = await rig.broker({ data: stopped.data });
  await broker.request("POST", "/v1/channels/bench/events", { type: "link.down", severitynumber: 21, data: {} });
  await until("an alarm after the restart", async () => {
    const { items } = await broker.request("POST", "/v1/subscriptions/tickets/pull", { max: 10, wait: "1s" });
    if (items.length > 0)
      await broker.request("POST", "/v1/subscriptions/tickets/ack", { receipts: items.map(({ receipt }) => receipt) });
    return items.some(({ lane }) => lane === "alarms");
  });
  return { broker, ready: broker.startMs / 1000, working: (now() - broker.spawned) / 1000 };
}
