import { type Path, SpecError } from "../../protocol/resources/check.js";
import { hiddenSecret } from "../../protocol/resources/resource.js";
import { isSameJson } from "./same-json.js";

const isContainer = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

function mapMembers(
  container: Record<string, unknown>,
  change: (member: unknown, key: string | number) => unknown,
): unknown {
  if (Array.isArray(container)) return container.map(change);
  return Object.fromEntries(Object.entries(container).map(([key, member]) => [key, change(member, key)]));
}

function hide(value: unknown, [step, ...rest]: readonly string[]): unknown {
  if (step === undefined) return value === undefined ? value : hiddenSecret;
  if (!isContainer(value)) return value;
  return mapMembers(value, (member, key) => (step === "*" || step === String(key) ? hide(member, rest) : member));
}

/** A copy of a spec that can be shown. */
export function withoutSecrets(spec: unknown, paths: readonly string[]): unknown {
  return paths.reduce((shown, path) => hide(shown, path.split(".")), spec);
}

/** The values that say where a secret is sent. */
function destinations(value: unknown): unknown[] {
  if (!isContainer(value)) return [];
  return Object.entries(value)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([key, member]) => (/^(url|fallbacks|host|server|proxy)$/.test(key) ? [member] : destinations(member)));
}

/** Puts the stored secrets back into a spec that was read, edited and sent again. */
export function withStoredSecrets(spec: unknown, stored: unknown): unknown {
  let kept: Path | undefined;
  const restore = (value: unknown, old: unknown, path: Path): unknown => {
    if (isContainer(value)) {
      if (path.length > 64) throw new SpecError(path.slice(0, 3), "this is nested over 64 deep. Flatten it.");
      return mapMembers(value, (member, key) =>
        restore(member, isContainer(old) && Object.hasOwn(old, key) ? old[key] : undefined, [...path, key]),
      );
    }
    if (value !== hiddenSecret) return value;
    if (old === undefined)
      throw new SpecError(
        path,
        `${hiddenSecret} stands for a stored secret, and none is stored here. Give the secret itself.`,
      );
    kept ??= path;
    return old;
  };
  const whole = restore(spec, stored, []);
  // Or whoever may edit a spec could have its secret sent to an address of their own.
  if (kept && !isSameJson(destinations(whole), destinations(stored))) {
    throw new SpecError(kept, "the address has changed, so the stored secret is not kept. Give the secret again.");
  }
  return whole;
}
