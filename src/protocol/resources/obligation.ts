import { z } from "zod";
import { limits } from "../limits.js";
import { either } from "../wording.js";
import { channelPattern, filter, name, period } from "./fields.js";

const publish = z.strictObject({
  channel: name,
  event: z.looseObject({ type: z.string().min(1) }).describe("Its strings may hold {{ placeholders }}."),
});

const mode = z.strictObject({
  item: name.describe("What has the mode, such as power."),
  to: name.describe("The mode, such as saving."),
  hold: period.optional().describe("For this long, no weaker role can change it."),
});

const program = z.strictObject({
  name,
  input: z.unknown().optional().describe("Given to the program. Its strings may hold {{ placeholders }}."),
});

const actions = {
  publish: publish.optional(),
  mode: mode.optional(),
  program: program.optional(),
  utility: name.optional().describe("A command that the entity's own config names."),
};

const actionSpec = z
  .strictObject(actions)
  .refine(
    (action) => Object.values(action).filter((value) => value !== undefined).length === 1,
    `an action is one of ${either(Object.keys(actions))}. Give each a list item of its own.`,
  );

export const actionList = z.array(actionSpec).max(limits.actions);

/** In a policy or a program, whose role it takes. */
export const carriedObligation = z.strictObject({
  channel: channelPattern.describe("Where it listens: a channel, or a pattern."),
  filter: filter.optional().describe("Which events it answers."),
  if: filter.optional().describe("A condition on local knowledge and the event, as in local.system.load1 > 4."),
  do: actionList.describe("Done in order, up to the first that fails."),
  decides: name.optional().describe("Responses to one event that decide the same thing are in conflict."),
  cooldown: period.optional().describe("After acting, do not act again for this long."),
});

export const obligationSpec = carriedObligation.extend({
  role: name.optional().describe("The role that it acts as. Default: the entity's administrator."),
});

export type ActionSpec = z.infer<typeof actionSpec>;
export type ObligationSpec = z.infer<typeof obligationSpec>;

/** What became of an event that an obligation heard. The first four are recorded as decisions. */
export type Outcome = "acted" | "failed" | "overruled" | "stopped" | "unmet" | "cooling" | "superseded";

export const actionResult = z.object({
  action: z.enum(["publish", "mode", "program", "utility"]),
  target: z.string().describe("The channel, item, program or utility."),
  outcome: z.enum(["done", "failed", "overruled"]),
  detail: z.string().optional(),
  result: z.unknown().optional().describe("What a program returned, or a utility printed."),
});

export type ActionResult = z.infer<typeof actionResult>;

/** The `data` of an event on `tocsin.decisions`. */
export interface Decision {
  entity: string;
  obligation: string;
  /** Absent for the entity's administrator. */
  role?: string | undefined;
  outcome: Outcome;
  detail?: string | undefined;
  event: { channel: string; position: number; id: string; type: string };
  /** The obligation that won over this one. */
  overruledBy?: string | undefined;
  /** The obligations that this one won over. */
  overruled?: string[] | undefined;
  actions: ActionResult[];
}

export interface ObligationStatus {
  channel: string;
  role?: string | undefined;
  /** The policy or program that brought it. */
  from?: string | undefined;
  /** Events not yet answered. */
  backlog: number;
  /** Why it cannot go on just now. It keeps trying. */
  trouble?: string | undefined;
  /** Since the broker started. */
  counts: Partial<Record<Outcome, number>>;
}
