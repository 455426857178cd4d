import type { LaneStatus } from "../../protocol/resources/subscription.js";
import type { Meters, Sample } from "../ports/telemetry.js";
import type { Registry } from "./registry.js";
import { laneStatuses } from "./status.js";
import type { Subscription } from "./subscription.js";

export function meterSubscriptions(meters: Meters, registry: Registry): void {
  const all = (): Subscription[] => [...registry.all.values()];
  /** The lanes' figures are worked out once for a whole scrape. */
  let lanes: [subscription: string, lane: LaneStatus][] | undefined;
  const allLanes = (): [string, LaneStatus][] => {
    if (lanes) return lanes;
    registry.shared.runtime.clock.soon(() => {
      lanes = undefined;
    });
    for (const { loader } of all()) loader.count();
    lanes = all().flatMap((subscription) =>
      laneStatuses(subscription).map((lane): [string, LaneStatus] => [subscription.name, lane]),
    );
    return lanes;
  };
  const perLane = (type: "gauge" | "counter", name: string, help: string, read: (lane: LaneStatus) => number): void =>
    meters.collect(type, name, help, ["subscription", "lane"], () =>
      allLanes().map(([subscription, lane]) => [{ subscription, lane: lane.name }, read(lane)]),
    );
  perLane("gauge", "lane_backlog_events", "Events not yet acknowledged.", ({ backlog }) => backlog);
  perLane("gauge", "lane_in_flight_events", "Events delivered and not yet settled.", ({ inFlight }) => inFlight);
  perLane(
    "gauge",
    "lane_oldest_seconds",
    "How long the oldest of the backlog has waited.",
    ({ oldestSeconds }) => oldestSeconds ?? 0,
  );
  perLane("counter", "deliveries_total", "Deliveries, repeats included.", ({ delivered }) => delivered);
  perLane("counter", "acknowledgements_total", "Events acknowledged.", ({ acknowledged }) => acknowledged);

  const perSubscription = (
    type: "gauge" | "counter",
    name: string,
    help: string,
    read: (one: Subscription) => number | undefined,
  ): void =>
    meters.collect(type, name, help, ["subscription"], () =>
      all().flatMap((one): Sample[] => {
        const value = read(one);
        return value === undefined ? [] : [[{ subscription: one.name }, value]];
      }),
    );
  perSubscription("gauge", "consumers", "Consumers attached, waiting pulls included.", ({ sink, consumers }) =>
    sink ? undefined : consumers,
  );
  perSubscription("counter", "dead_letters_total", "Events that ran out of attempts.", ({ letters }) => letters.buried);
  perSubscription(
    "gauge",
    "sink_up",
    "0 while a sink's receiver cannot be reached.",
    ({ sink }) => sink && Number(!sink.isDown),
  );
  meters.collect("counter", "sink_sends_total", "A sink's sends, by outcome.", ["subscription", "outcome"], () =>
    all().flatMap(({ name, sink }) =>
      Object.entries(sink?.outcomes ?? {}).map(([outcome, count]): Sample => [{ subscription: name, outcome }, count]),
    ),
  );
}
