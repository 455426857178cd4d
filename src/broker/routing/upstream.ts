import { z } from "zod";
import { covers } from "../../core/access/patterns.js";
import { read } from "../../core/link/messages.js";
import { SavedMap } from "../../core/state/saved-map.js";
import type { LinkPart } from "../links/api.js";
import type { Links } from "../links/links.js";
import type { Neighbour } from "../links/neighbour.js";
import { localTimes, time } from "./messages.js";
import type { Sharing } from "./sharing.js";

const prefix = "routing/offers/";
const cutMessage = z.object({ now: time, since: time.nullable() });

/** What this broker's parents share with it, and whether the way to them, and to theirs, is open. */
export class Upstream implements LinkPart {
  /** By link. They are kept through an outage, which is when they matter. */
  #offers = new SavedMap<readonly string[]>(prefix);
  /** For a parent that is itself cut off: the time up to which it is complete. */
  readonly #cutOff = new Map<Neighbour, number>();
  /** The children that are up, and whether each was last told that this broker is cut off. */
  readonly #children = new Map<Neighbour, boolean>();
  readonly topics = {
    "routing.cut": (from: Neighbour, body: unknown): void => {
      const { now, since } = read(cutMessage, body, "report");
      if (since === null) this.#cutOff.delete(from);
      else this.#cutOff.set(from, localTimes(from, now)(since));
      this.#tell();
    },
  };

  constructor(
    private readonly links: Links,
    private readonly sharing: Sharing,
  ) {}

  async open(): Promise<void> {
    this.#offers = new SavedMap(prefix, await this.links.broker.state.read(prefix));
  }

  offered(parent: Neighbour, shared: readonly string[]): void {
    if (!parent.dialled || shared.join() === (this.#offers.get(parent.id) ?? []).join()) return;
    if (shared.length > 0) this.#offers.set(parent.id, shared);
    else this.#offers.delete(parent.id);
    // A save that fails is made with the next.
    this.links.broker.state.save(this.#offers).catch(() => undefined);
    this.#tell();
  }

  /** A parent that shares the channel, one that is up if possible, and its name for it. */
  sourceOf(channel: string): { parent: Neighbour; theirs: string } | undefined {
    const sources = this.#parents().flatMap((parent) => {
      const [theirs] = this.sharing.askable(parent, channel, this.#offers.get(parent.id) ?? []);
      return theirs === undefined ? [] : [{ parent, theirs }];
    });
    return sources.find(({ parent }) => parent.isUp) ?? sources[0];
  }

  /** By this broker's clock: all that it draws from a parent is here up to `completeTo`. */
  standing(parent: Neighbour): { completeTo: number; isCutOff: boolean } {
    const { completeTo = 0, offsetMs = 0 } = parent.account.books;
    const beyond = this.#cutOff.get(parent);
    const here = completeTo > 0 ? completeTo - offsetMs : 0;
    return { completeTo: Math.min(here, beyond ?? here), isCutOff: !parent.isUp || beyond !== undefined };
  }

  up(neighbour: Neighbour): void {
    if (neighbour.dialled) this.#cutOff.delete(neighbour);
    else this.#children.set(neighbour, false);
    this.#tell(neighbour.dialled ? undefined : neighbour);
  }

  down(neighbour: Neighbour): void {
    if (!this.#children.delete(neighbour)) this.#tell();
  }

  removed(neighbour: Neighbour): void {
    this.#children.delete(neighbour);
    this.#cutOff.delete(neighbour);
    this.offered(neighbour, []);
  }

  /** Those that share something. A link beside a dynamic tree counts only for what the tree does not have. */
  #parents(): Neighbour[] {
    const parents = [...this.#offers].flatMap(([id]) => this.links.neighbours.get(id) ?? []);
    const offerOf = ({ id }: Neighbour): readonly string[] => this.#offers.get(id) ?? [];
    const inTree = parents.filter(({ terms }) => terms.join).flatMap(offerOf);
    const isNew = (pattern: string): boolean => !inTree.some((known) => covers(known, pattern));
    return parents.filter((parent) => parent.terms.join || offerOf(parent).some(isNew));
  }

  #tell(only?: Neighbour): void {
    const cut = this.#parents()
      .map((parent) => this.standing(parent))
      .filter(({ isCutOff }) => isCutOff);
    const since = cut.length > 0 ? Math.max(0, Math.min(...cut.map(({ completeTo }) => completeTo))) : null;
    for (const child of only ? [only] : this.#children.keys()) {
      if (this.#children.get(child) === cut.length > 0) continue;
      this.#children.set(child, cut.length > 0);
      child.meeting?.session.tell("routing.cut", { now: this.links.broker.clock.now().wall, since });
    }
  }
}
