import type { Gate } from "../core/delivery/gate.js";
import type { Filter } from "../core/filter/filter.js";
import { anything } from "../core/log/need.js";
import { messageOf, TocsinError } from "../protocol/problem.js";
import { checkSpec, SpecError, within } from "../protocol/resources/check.js";
import { didYouMean, either, quote } from "../protocol/wording.js";
import type { Extension, MatcherType, Plugin, PolicyType, Sink, SinkContext, SinkType } from "./extensions.js";
import type { Logger } from "./ports/telemetry.js";

/** How long an event is held when its policy fails, before the policy is asked again. */
const failedGateMs = 1000;

/** The extensions of one sort, by name. */
class Shelf<Type extends Extension> {
  readonly #types = new Map<string, Type>();

  constructor(
    private readonly noun: string,
    offers: readonly (Readonly<Record<string, Type>> | undefined)[],
  ) {
    for (const [name, type] of offers.flatMap((offer) => Object.entries(offer ?? {}))) {
      if (this.#types.has(name))
        throw new TocsinError("invalid", `A plug-in offers a ${noun} ${quote(name)}, which is taken. Rename it.`);
      this.#types.set(name, type);
    }
  }

  get names(): string[] {
    return [...this.#types.keys()];
  }

  get(name: string): Type | undefined {
    return this.#types.get(name);
  }

  /** Any fault is a SpecError whose path starts with the name. */
  make<Made>(name: string, options: unknown, create: (type: Type, options: unknown) => Made): Made {
    const type = this.#types.get(name);
    if (type === undefined) {
      const advice = this.#types.size > 0 ? ` Use ${either(this.names)}.` : " Load the plug-in that offers it.";
      throw new SpecError(
        [name],
        `${quote(name)} is not a known ${this.noun}.${didYouMean(name, this.names) || advice}`,
      );
    }
    return within([name], () => {
      try {
        return create(type, type.schema ? checkSpec(type.schema, options) : options);
      } catch (error) {
        throw error instanceof TocsinError ? error : new TocsinError("invalid", messageOf(error));
      }
    });
  }
}

/** The sinks, policies and matchers that plug-ins offer. What they make cannot throw into the broker. */
export class Catalog {
  readonly sinks: Shelf<SinkType>;
  readonly policies: Shelf<PolicyType>;
  readonly matchers: Shelf<MatcherType>;

  constructor(
    plugins: readonly Plugin[],
    private readonly logger: Logger,
  ) {
    this.sinks = new Shelf(
      "sink",
      plugins.map(({ sinks }) => sinks),
    );
    this.policies = new Shelf(
      "policy",
      plugins.map(({ policies }) => policies),
    );
    this.matchers = new Shelf(
      "matcher",
      plugins.map(({ matchers }) => matchers),
    );
  }

  sink(name: string, options: unknown, context: SinkContext): Sink {
    return this.sinks.make(name, options, (type, checked) => type.create(checked, context));
  }

  readonly gate = (name: string, options: unknown): Gate => {
    const gate = this.policies.make(name, options, (type, checked) => type.create(checked));
    const guarded = this.#guard("policy", name);
    return {
      wait: (entry, now) => guarded(() => gate.wait(entry, now), failedGateMs),
      spend: (entry, now) => guarded(() => gate.spend?.(entry, now), undefined),
    };
  };

  readonly matcher = (name: string, options: unknown): Filter => {
    const test = this.matchers.make(name, options, (type, checked) => type.create(checked));
    if (typeof test !== "function") return test;
    const guarded = this.#guard("matcher", name);
    return { need: anything, bySeverity: false, matches: (event) => guarded(() => test(event) === true, false) };
  };

  #guard(noun: string, name: string): <T>(work: () => T, otherwise: T) => T {
    let reported = false;
    return (work, otherwise) => {
      try {
        return work();
      } catch (error) {
        if (!reported) this.logger.error({ [noun]: name, error: messageOf(error) }, `A plug-in's ${noun} failed`);
        reported = true;
        return otherwise;
      }
    };
  }
}
