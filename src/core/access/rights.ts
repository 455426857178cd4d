import type { Action, Permission, RoleSpec } from "../../protocol/resources/role.js";
import { covers, overlaps } from "./patterns.js";
import { View } from "./view.js";

const rememberedViews = 4096;

/** What a set of roles allows: nothing but what some role allows, less whatever any of them denies. */
export class Rights {
  static readonly all = new Rights([], true);
  static readonly none = new Rights([]);

  /** That of the strongest role. */
  readonly rank: number;
  readonly #allow: readonly Permission[];
  readonly #deny: readonly Permission[];
  readonly #views = new Map<string, View | undefined>();

  constructor(
    roles: readonly RoleSpec[],
    readonly unlimited = false,
  ) {
    this.rank = unlimited ? Number.POSITIVE_INFINITY : Math.max(...roles.map(({ rank }) => rank ?? 0));
    this.#allow = roles.flatMap(({ allow }) => allow);
    this.#deny = roles.flatMap(({ deny }) => deny ?? []);
  }

  /** Whether the action is allowed anywhere. */
  includes(action: Action): boolean {
    return this.unlimited || this.#allow.some(({ actions }) => actions.includes(action));
  }

  /** The events on which the action is allowed, in a channel or in every channel of a pattern. Undefined for none. */
  view(action: Action, channel: string): View | undefined {
    if (this.unlimited) return View.whole;
    const key = `${action} ${channel}`;
    const known = this.#views.get(key);
    if (known !== undefined || this.#views.has(key)) return known;
    if (this.#views.size >= rememberedViews) this.#views.clear();
    const view = viewOf(select(this.#allow, action, channel, covers), select(this.#deny, action, channel, overlaps));
    this.#views.set(key, view);
    return view;
  }

  /** The first thing that `other` allows and these do not, if there is one. */
  lacks(other: Rights): { action: Action; channel: string } | undefined {
    for (const permission of other.#allow) {
      for (const action of permission.actions) {
        for (const channel of permission.channels) {
          if (!this.#holds(action, channel, permission.filter, other)) return { action, channel };
        }
      }
    }
    return undefined;
  }

  #holds(action: Action, channel: string, filter: string | undefined, other: Rights): boolean {
    if (this.unlimited) return true;
    // A deny of ours is no obstacle if the other has it too.
    const isShared = (ours: Permission, denied: string): boolean =>
      [denied, channel].some((part) =>
        select(other.#deny, action, part, covers).some((its) => its.filter === undefined || its.filter === ours.filter),
      );
    const denies = this.#deny.filter(
      (ours) =>
        ours.actions.includes(action) &&
        ours.channels.some((denied) => overlaps(denied, channel) && !isShared(ours, denied)),
    );
    return viewOf(select(this.#allow, action, channel, covers), denies)?.contains(filter) === true;
  }
}

function select(
  permissions: readonly Permission[],
  action: Action,
  channel: string,
  bears: (pattern: string, channel: string) => boolean,
): Permission[] {
  return permissions.filter((one) => one.actions.includes(action) && one.channels.some((its) => bears(its, channel)));
}

function viewOf(allows: readonly Permission[], denies: readonly Permission[]): View | undefined {
  const denied = filtersOf(denies);
  if (allows.length === 0 || denied === undefined) return undefined;
  return new View(filtersOf(allows) ?? [], denied);
}

/** Undefined if one of them has no filter, and so takes in every event. */
function filtersOf(permissions: readonly Permission[]): string[] | undefined {
  const filters = new Set(permissions.map(({ filter }) => filter));
  return filters.has(undefined) ? undefined : ([...filters] as string[]);
}
