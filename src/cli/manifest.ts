import { checkName } from "../protocol/names.js";
import { channelSpec } from "../protocol/resources/channel.js";
import { checkSpec, type Path, SpecError, within } from "../protocol/resources/check.js";
import { subscriptionSpec } from "../protocol/resources/subscription.js";
import { didYouMean, either, quote } from "../protocol/wording.js";

/** One resource of a file, and the path of its spec there. */
export interface Wanted {
  readonly kind: string;
  readonly name: string;
  readonly spec: unknown;
  readonly path: Path;
}

/** What a file may hold, for the broker that it is applied to. */
export interface Vocabulary {
  /** In the order in which they are to be made. */
  readonly kinds: readonly string[];
  /** Keys of a config file that are no resources. */
  readonly settings: readonly string[];
}

/** The specs that can be checked before anything is sent. The broker checks these again, and all others. */
const checks = new Map<string, (spec: unknown) => unknown>([
  ["channels", (spec) => checkSpec(channelSpec, spec)],
  ["subscriptions", (spec) => checkSpec(subscriptionSpec, spec)],
]);

function mapAt(path: Path, value: unknown, example: string): Record<string, unknown> {
  if (typeof value === "object" && value !== null && !Array.isArray(value)) return value as Record<string, unknown>;
  throw new SpecError(path, `${quote(value)} is not a map of keys and values. Write ${example}.`);
}

function notAKind(path: Path, word: unknown, { kinds }: Vocabulary): SpecError {
  const advice = didYouMean(String(word), kinds) || ` Use ${either(kinds)}.`;
  return new SpecError(path, `${quote(word)} is not a known kind of resource.${advice}`);
}

/** What `tocsin get --json` prints. */
function fromListing(file: Record<string, unknown>, vocabulary: Vocabulary): Wanted[] {
  const kind = vocabulary.kinds.find((known) => known === file.kind);
  if (kind === undefined) throw notAKind(["kind"], file.kind, vocabulary);
  const one = (path: Path, item: unknown): Wanted => {
    const { name, spec } = mapAt(path, item, "{ name, spec }");
    if (typeof name !== "string") throw new SpecError([...path, "name"], "this is required. Give text.");
    return { kind, name, spec, path: [...path, "spec"] };
  };
  return Array.isArray(file.items) ? file.items.map((item, index) => one(["items", index], item)) : [one([], file)];
}

function fromConfig(file: Record<string, unknown>, vocabulary: Vocabulary): Wanted[] {
  const { kinds, settings } = vocabulary;
  if ("name" in file && "spec" in file) {
    throw new SpecError(["spec"], 'the file does not say what this is. Add a line such as "kind: subscriptions".');
  }
  const stray = Object.keys(file).find((key) => !kinds.includes(key) && !settings.includes(key));
  if (stray !== undefined) throw notAKind([stray], stray, vocabulary);
  return kinds.flatMap((kind) => {
    const named = mapAt([kind], file[kind] ?? {}, "each one's name as a key, and its spec below it");
    return Object.entries(named).map(([name, spec]) => ({ kind, name, spec, path: [kind, name] }));
  });
}

export const isListing = (file: Record<string, unknown>): boolean => "kind" in file;

/** The resources of a file, in the order to make them. Throws a SpecError whose path starts at the file's top. */
export function wantedBy(file: Record<string, unknown>, vocabulary: Vocabulary): Wanted[] {
  const wanted = isListing(file) ? fromListing(file, vocabulary) : fromConfig(file, vocabulary);
  for (const { kind, name, spec, path } of wanted) {
    within(path, () => {
      if (checks.has(kind)) checkName(name);
      mapAt([], spec, "its settings, or {} for none");
      checks.get(kind)?.(spec);
    });
  }
  return wanted;
}
