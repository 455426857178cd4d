import { z } from "zod";
import type { Plugin, SendOutcome, Sink, SinkContext, SinkType } from "../../broker/extensions.js";
import type { Delivery } from "../../core/delivery/delivery.js";
import { oneLine } from "../../core/notices/clip.js";
import { outgoingText } from "../../core/notices/outgoing.js";
import { messageOf, TocsinError } from "../../protocol/problem.js";
import { parseDuration } from "../../protocol/units.js";
import { messageId } from "../network/message-id.js";
import { batchField, pacingFields, secretText } from "../network/sink-fields.js";
import { type Command, type Exit, run } from "./run.js";

const argument = z
  .union([z.string(), z.number().transform(String)], { error: "this is not text. Put it in quotes." })
  .refine((text) => !text.includes("\0"), "an argument cannot hold a NUL character.");

const schema = z.strictObject({
  run: z
    .array(argument, {
      error: "give the program and its arguments as a list, like [./page.sh, --loud]. No shell is used.",
    })
    .refine(([program]) => Boolean(program), "name a program to run.")
    .describe("The program and its arguments."),
  env: z.record(z.string(), secretText).optional().describe("More environment variables."),
  batch: batchField,
  ...pacingFields,
});

type Options = z.infer<typeof schema>;

/** The rest of the broker's environment holds its own secrets. */
const inherited = /^(PATH|PATHEXT|HOME|USER|LOGNAME|LANG|LC_\w+|TZ|TMPDIR|TEMP|SYSTEMROOT)$/i;
/** EX_TEMPFAIL, with which mail programs have long said "try again later". */
const tryLater = 75;

const startFaults = new Map([
  ["ENOENT", "there is no such program"],
  ["EACCES", "it is not executable"],
]);

class CommandSink implements Sink {
  readonly batch: number;
  readonly concurrency: number;
  readonly #command: Command;

  constructor(
    private readonly options: Options,
    directory: string | undefined,
    private readonly context: SinkContext,
  ) {
    const [program = "", ...args] = options.run;
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => inherited.test(name)));
    const timeoutMs = parseDuration(options.timeout ?? "30s");
    this.#command = { program, args, directory, env: { ...env, ...options.env }, timeoutMs };
    this.batch = options.batch ?? 1;
    this.concurrency = options.concurrency ?? 1;
  }

  async send(deliveries: readonly Delivery[], signal: AbortSignal): Promise<SendOutcome> {
    const env = {
      ...this.#command.env,
      TOCSIN_SUBSCRIPTION: this.context.subscription,
      TOCSIN_MESSAGE_ID: messageId(deliveries),
      TOCSIN_LANE: deliveries[0]?.lane,
      TOCSIN_ATTEMPT: String(Math.max(...deliveries.map(({ attempt }) => attempt))),
    };
    const input = deliveries.map((delivery) => `${outgoingText(delivery)}\n`).join("");
    try {
      return this.#outcome(await run({ ...this.#command, env }, input, this.context.clock, signal));
    } catch (error) {
      const fault = startFaults.get((error as NodeJS.ErrnoException).code ?? "") ?? messageOf(error);
      return { outcome: "unreachable", reason: `${this.#command.program}: ${fault}.` };
    }
  }

  #outcome({ status, errors }: Exit): SendOutcome {
    if (status === 0) return { outcome: "delivered" };
    // A value of a few characters is a setting, and hiding it would garble the message.
    const secrets = Object.entries(this.options.env ?? {}).filter(([, value]) => value.length >= 6);
    const hidden = secrets.reduce((text, [name, value]) => text.replaceAll(value, `(${name})`), errors);
    const lastWords = oneLine(hidden.trimEnd().split("\n").at(-1) ?? "", 300);
    const end = typeof status === "number" ? `exited with status ${status}` : `was ended by ${status}`;
    return {
      outcome: status === tryLater ? "unreachable" : "refused",
      reason: `${this.#command.program} ${end}${lastWords ? `: ${lastWords}` : "."}`,
    };
  }
}

/** Commands run in `directory`: the config file's folder. */
export function commandPlugin({ directory }: { readonly directory?: string | undefined }): Plugin {
  const command: SinkType<Options> = {
    schema,
    secrets: ["env.*"],
    create(options, context) {
      if (context.declaredBy === "file") return new CommandSink(options, directory, context);
      throw new TocsinError(
        "forbidden",
        "A command sink runs programs on the broker's machine, so only the config file may declare one.",
      );
    },
  };
  return { sinks: { command } };
}
