import { isDeepStrictEqual } from "node:util";
import { Rights } from "../../core/access/rights.js";
import { adminRole, type RoleSpec } from "../../protocol/resources/role.js";

/** The roles that this broker knows. A name that it does not know allows nothing. */
export class Roles {
  readonly #specs = new Map<string, RoleSpec>();

  constructor(private readonly changed: () => void) {}

  get(name: string): RoleSpec | undefined {
    return this.#specs.get(name);
  }

  names(): string[] {
    return [adminRole, ...this.#specs.keys()];
  }

  /** Applying the same spec again, as every reload does, ends nobody's connection. */
  set(name: string, spec: RoleSpec | undefined): void {
    if (isDeepStrictEqual(this.#specs.get(name), spec)) return;
    if (spec) this.#specs.set(name, spec);
    else this.#specs.delete(name);
    this.changed();
  }

  rightsOf(names: readonly string[]): Rights {
    return names.includes(adminRole) ? Rights.all : new Rights(names.flatMap((name) => this.#specs.get(name) ?? []));
  }

  /** Something that the roles `granted` may do and those `held` may not, in words that follow "may not". */
  excess(held: readonly string[], granted: readonly string[]): string | undefined {
    const ours = this.rightsOf(held);
    let excess = ours.lacks(this.rightsOf(granted));
    // To consume what a role carries is to take events from its other holders.
    for (const name of granted) {
      if (this.#specs.get(name)?.subscriptions && !held.includes(name))
        excess ??= ours.lacksManaging(this.rightsOf([name]));
    }
    return excess;
  }

  /** Gives a test for the first of these roles that has changed since now. */
  watch(names: readonly string[]): () => string | undefined {
    const before = names.map((name) => this.#specs.get(name));
    return () => names.find((name, index) => this.#specs.get(name) !== before[index]);
  }
}
