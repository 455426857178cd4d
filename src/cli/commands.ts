import type { Command } from "commander";

/** Gives a command its arguments, options and action. */
export type Define = (command: Command) => void;

export interface CommandEntry {
  readonly name: string;
  /** The heading under which `tocsin --help` lists it. */
  readonly group: string;
  readonly summary: string;
  /** Only the command that runs is loaded, so that none pays for another's libraries. */
  readonly load: () => Promise<{ define: Define }>;
}

export const entry = (name: string, group: string, summary: string, load: CommandEntry["load"]): CommandEntry => ({
  name,
  group,
  summary,
  load,
});

/** In the order of `tocsin --help`. To add one: `entry("x", "Broker", "Do x", () => import("./commands/x.js"))`. */
export const commands: readonly CommandEntry[] = [];
