import type { JSX } from "preact";
import type { NetworkStatus, SiteStatus } from "../../protocol/resources/link.js";
import { counted, grouped } from "../format.js";
import { Tag } from "../parts/tags.js";

export function SiteState({ state }: Pick<SiteStatus, "state">): JSX.Element {
  return <Tag tone={({ up: "good", down: "bad", unknown: "warn" } as const)[state]}>{state}</Tag>;
}

interface Props {
  readonly network: NetworkStatus;
  loadOf(site: string): string | undefined;
}

/** Of one broker's children. Those in trouble come first. */
const mostDrawn = 12;

/** Nested lists, which the style sheet joins with lines. Each line is a link, and is dashed unless that is up. */
export function SiteTree({ network: { name: here, sites }, loadOf }: Props): JSX.Element {
  const children = new Map<string | null, SiteStatus[]>();
  for (const site of sites) children.get(site.parent)?.push(site) ?? children.set(site.parent, [site]);
  const parents = new Map(sites.map(({ name, parent }) => [name, parent]));
  const troubled = new Set<string>();
  for (const { name, state } of sites)
    for (let at: string | null | undefined = name; state !== "up" && at && !troubled.has(at); at = parents.get(at))
      troubled.add(at);

  function branch(site: SiteStatus, above: readonly string[]): JSX.Element {
    const { name, state, backlog, waiting, parent } = site;
    const queued = (backlog ?? 0) + waiting;
    const load = [loadOf(name), `${grouped(queued)} waiting${state === "up" ? "" : " when last heard"}`];
    return (
      <li key={`${parent} ${name}`} class={state}>
        <span class="wire">{load.map((words) => words && <span key={words}>{words}</span>)}</span>
        <span class="node">
          <strong>{name}</strong> <SiteState state={state} /> {parent === null && <small>dialled from here</small>}
        </span>
        {parent !== null && !above.includes(name) && branches(children.get(name), [...above, name])}
      </li>
    );
  }

  function branches(own: readonly SiteStatus[] | undefined, above: readonly string[]): JSX.Element | undefined {
    if (!own?.length) return undefined;
    const byName = (a: SiteStatus, b: SiteStatus): number => a.name.localeCompare(b.name, "en", { numeric: true });
    const byTrouble = own.toSorted(
      (a, b) => Number(troubled.has(b.name)) - Number(troubled.has(a.name)) || byName(a, b),
    );
    return (
      <ul>
        {byTrouble
          .slice(0, mostDrawn)
          .sort(byName)
          .map((site) => branch(site, above))}
        {own.length > mostDrawn && (
          <li>
            <span class="wire" />
            <span class="node quiet">{counted(own.length - mostDrawn, "more site")}, listed below</span>
          </li>
        )}
      </ul>
    );
  }

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be within the keyboard's reach.
    <section class="tree" aria-label="Sites and their links" tabIndex={0}>
      <span class="node here">
        <strong>{here}</strong> <small>this broker</small>
      </span>
      {branches([...(children.get(null) ?? []), ...(children.get(here) ?? [])], [here])}
    </section>
  );
}
