export { Queue } from "../../protocol/queue.js";
