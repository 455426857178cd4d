// All of tracing that needs Node, behind one import that a bundle for browsers leaves out.
export { Lines } from "./lines.js";
export { nodeSuite } from "./node-suite.js";
export { Traced } from "./traced.js";
export { track } from "./track.js";
export { dialPolls, dialSocket } from "./wire.js";
