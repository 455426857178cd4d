import type { Command } from "commander";
import { type AgentFlags, asAgent } from "../../server/agent-config.js";
import { parsePair } from "../arguments.js";
import { type ServeFlags, serve, serveFlags } from "./serve.js";

type Pairs = Record<string, string>;

const gather = (pair: string, earlier: Pairs = {}): Pairs => ({ ...earlier, ...Object.fromEntries([parsePair(pair)]) });

export function define(command: Command): void {
  serveFlags(command)
    .option("--hub <url>", "The broker to dial, as the link named hub")
    .addOption(command.createOption("--token <token>", "That link's token").env("TOCSIN_LINK_TOKEN"))
    .option("-l, --label <key=value>", "A label by which policies and requests address it", gather)
    .action(({ hub, token, label, ...flags }: ServeFlags & AgentFlags) => serve(flags, asAgent({ hub, token, label })));
}
