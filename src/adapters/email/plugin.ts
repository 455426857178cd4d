import type { SendMailOptions } from "nodemailer";
import { z } from "zod";
import type { Plugin, SendOutcome, Sink, SinkContext, SinkType } from "../../broker/extensions.js";
import type { Delivery } from "../../core/delivery/delivery.js";
import { oneLine } from "../../core/notices/clip.js";
import { Scope } from "../../core/notices/scope.js";
import { type Render, textTemplate } from "../../core/notices/template.js";
import { TocsinError } from "../../protocol/problem.js";
import { SpecError, within } from "../../protocol/resources/check.js";
import { checked } from "../../protocol/resources/fields.js";
import { formatDuration, parseDuration } from "../../protocol/units.js";
import { quote } from "../../protocol/wording.js";
import { formatAddress, parseAddress } from "../network/address.js";
import { caField, connectionFault, Destination, type Outbound, readCa } from "../network/destination.js";
import { messageId, shortHash } from "../network/message-id.js";
import { pacingFields, secretText } from "../network/sink-fields.js";
import { type Relay, submit } from "./smtp.js";

interface Mailbox {
  readonly name: string;
  readonly address: string;
}

function parseMailbox(text: string): Mailbox {
  const [, name = "", address = text.trim()] = /^([^<>\r\n]*)<([^<>]*)>$/.exec(text.trim()) ?? [];
  if (/^[^\s@<>,;"]+@[^\s@<>,;"]+$/.test(address)) return { name: name.trim().replace(/^"(.*)"$/, "$1"), address };
  throw new TocsinError(
    "invalid",
    `${quote(text)} is not one e-mail address. Write noc@example.org or Night Shift <noc@example.org>; for several, a list.`,
  );
}

function parseServer(text: string): ReturnType<typeof parseAddress> {
  if (/^[^/@]+:\d+$/.test(text.trim())) return parseAddress(text);
  throw new TocsinError("invalid", "this is not a host and a port. Write it like mail.example:587.");
}

const schema = z.strictObject({
  server: checked(parseServer, "mail.example:587"),
  tls: z.enum(["starttls", "implicit", "none"]).optional().describe("Default implicit on port 465, else starttls."),
  ca: caField.optional(),
  username: z.string().min(1).optional(),
  password: secretText.optional(),
  from: checked(parseMailbox, "tocsin@example.org"),
  to: z.union([z.string(), z.array(z.string()).min(1).max(100)], { error: "give an address, or a list of 1 to 100." }),
  subject: z.string().min(1).optional().describe("A template."),
  text: z.string().min(1).optional().describe("A template for the message, which is plain text."),
  ...pacingFields,
});

type Options = z.infer<typeof schema>;

/** What nodemailer adds to an error. */
interface SmtpError {
  readonly code?: string;
  readonly command?: string;
  readonly response?: string;
  readonly responseCode?: number;
}

class EmailSink implements Sink {
  readonly concurrency: number;
  readonly #relay: Relay;
  readonly #timeoutMs: number;
  readonly #from: Mailbox;
  readonly #to: Mailbox[];
  readonly #subject: Render;
  readonly #text: Render;

  constructor(
    options: Options,
    outbound: Outbound,
    private readonly context: SinkContext,
  ) {
    const { username: user, password: pass } = options;
    if ((user === undefined) !== (pass === undefined)) {
      throw new SpecError(
        [user === undefined ? "username" : "password"],
        "give both username and password, or neither.",
      );
    }
    const { host, port } = parseServer(options.server);
    this.#relay = {
      destination: within(["server"], () => new Destination(host, outbound, context)),
      port,
      tls: options.tls ?? (port === 465 ? "implicit" : "starttls"),
      ca: readCa(options.ca, outbound, context),
      auth: user === undefined || pass === undefined ? undefined : { user, pass },
    };
    this.concurrency = options.concurrency ?? 1;
    this.#timeoutMs = parseDuration(options.timeout ?? "30s");
    this.#from = parseMailbox(options.from);
    this.#to = within(["to"], () => [options.to].flat().map(parseMailbox));
    this.#subject = within(["subject"], () => textTemplate(options.subject ?? "{{ tocsin.title }}"));
    this.#text = within(["text"], () => textTemplate(options.text ?? "{{ tocsin.title }}\n\n{{ tocsin.text }}\n"));
  }

  async send([delivery]: readonly Delivery[], signal: AbortSignal): Promise<SendOutcome> {
    if (!delivery) return { outcome: "delivered" };
    const { clock, logger, subscription } = this.context;
    const ending = new AbortController();
    const callOff = (): void => ending.abort(new Error("the send was called off"));
    const timeOut = (): void => ending.abort(new Error(`no answer in ${formatDuration(this.#timeoutMs)}`));
    const cancel = clock.after(this.#timeoutMs, timeOut);
    signal.addEventListener("abort", callOff);
    try {
      signal.throwIfAborted();
      const rejected = await submit(this.#relay, this.#message(delivery), ending.signal);
      // Sending again would repeat the message to those who have it.
      if (rejected.length > 0) logger.warn({ subscription, rejected }, "The mail server turned down some recipients");
      return { outcome: "delivered" };
    } catch (error) {
      return this.#failure(error);
    } finally {
      cancel();
      signal.removeEventListener("abort", callOff);
    }
  }

  #message(delivery: Delivery): SendMailOptions {
    const scope = new Scope(delivery, this.context);
    const { alarmkey } = delivery.entry;
    const domain = this.#from.address.replace(/.*@/, "");
    // Mail readers put an alarm's raise and its clear in one thread by this.
    const thread = alarmkey === undefined ? undefined : `<alarm_${shortHash(alarmkey)}@${domain}>`;
    return {
      from: this.#from,
      to: this.#to,
      subject: oneLine(this.#subject(scope), 250),
      text: this.#text(scope),
      date: new Date(this.context.clock.now().wall),
      messageId: `<${shortHash(this.context.subscription + messageId([delivery]))}@${domain}>`,
      references: thread,
      inReplyTo: thread,
      headers: { "Auto-Submitted": "auto-generated" },
    };
  }

  /** Only a lasting "no" to the recipients or the message is a refusal. Any other fault would meet every event alike. */
  #failure(error: unknown): SendOutcome {
    if (error instanceof TocsinError && error.kind === "too-large")
      return { outcome: "refused", reason: error.message };
    const { destination, port, auth } = this.#relay;
    const server = formatAddress({ host: destination.host, port });
    const { code, command, response, responseCode = 0 } = error as SmtpError;
    if (code === "EAUTH") {
      return { outcome: "unreachable", reason: `${server} did not accept the username and password.` };
    }
    if (command === "STARTTLS" && responseCode >= 500) {
      return {
        outcome: "unreachable",
        reason: `${server} does not offer STARTTLS. To send in the clear, set tls: none.`,
      };
    }
    const isLasting = responseCode >= 500 || (code === "EMESSAGE" && response === undefined);
    const isAboutMessage = command === "RCPT TO" || code === "EMESSAGE";
    const told = response === undefined ? `${server}: ${connectionFault(error)}` : `${server} answered ${response}`;
    return {
      outcome: isLasting && isAboutMessage ? "refused" : "unreachable",
      reason: oneLine(auth?.pass ? told.replaceAll(auth.pass, "(the password)") : told, 400),
    };
  }
}

export function emailPlugin(outbound: Outbound): Plugin {
  const email: SinkType<Options> = {
    schema,
    secrets: ["password"],
    create: (options, context) => new EmailSink(options, outbound, context),
  };
  return { sinks: { email } };
}
