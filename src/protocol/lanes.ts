import { severity } from "./event.js";
import type { LaneSpec } from "./resources/subscription.js";

/** Those of a subscription that names none. */
export const severityLanes: readonly LaneSpec[] = [
  { name: "critical", filter: `severitynumber >= ${severity.critical}` },
  { name: "error", filter: `severitynumber >= ${severity.error}` },
];

export const takesAll = (lane: LaneSpec): boolean =>
  lane.filter === undefined && Object.keys(lane.match ?? {}).length === 0;
