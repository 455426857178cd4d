import { throughput } from "./harness/side-by-side.js";

export const summary = "100 events packed into each of a peer's messages, which it then cannot filter or settle singly";

export const run = async (rig) => (await throughput(rig, 100)).figures;
