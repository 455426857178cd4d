import type { Resource } from "../../protocol/resources/resource.js";
import type { LaneStatus, SubscriptionStatus } from "../../protocol/resources/subscription.js";
import { formatDuration } from "../../protocol/units.js";
import { amount, grouped, table, text } from "./table.js";

type Subscription = Resource<unknown, SubscriptionStatus>;

const seconds = (value: number | null): string | null => (value === null ? null : formatDuration(value * 1000));

/** In the unit in which a slow lane's rate was probably written. */
function formatRate(perSecond: number): string {
  if (perSecond === 0) return "0/s";
  return perSecond < 10 ? `${Number((perSecond * 60).toPrecision(3))}/min` : `${grouped(Math.round(perSecond))}/s`;
}

function drain(lane: LaneStatus): string | null {
  return lane.backlog === 0 ? null : (seconds(lane.drainSeconds) ?? "not draining");
}

/** A row for each lane of each subscription. */
export function laneTable(subscriptions: readonly Subscription[]): string {
  const rows = subscriptions.flatMap(({ name, status }) => status.lanes.map((lane) => ({ name, lane })));
  return table(rows, [
    text("SUBSCRIPTION", ({ name }) => name),
    text("LANE", ({ lane }) => lane.name),
    amount("BACKLOG", ({ lane }) => `${grouped(lane.backlog)}${lane.counting ? "+" : ""}`),
    amount("IN FLIGHT", ({ lane }) => lane.inFlight),
    amount("OLDEST", ({ lane }) => seconds(lane.oldestSeconds)),
    amount("RATE", ({ lane }) => formatRate(lane.rate)),
    amount("TIME TO DRAIN", ({ lane }) => drain(lane)),
    text("HELD BY", ({ lane }) => lane.heldBy),
  ]);
}
