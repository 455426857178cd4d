import { useEffect, useState } from "preact/hooks";

export type Params = Readonly<Record<string, string | undefined>>;

/** All that a view shows follows from this, which is the fragment of the URL: `#/alarms?filter=...`. */
export interface Place {
  readonly view: string;
  readonly params: Params;
}

function present(): Place {
  const [, view = "", query = ""] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { view, params: Object.fromEntries([...new URLSearchParams(query)].filter(([, value]) => value)) };
}

export function linkTo(view: string, params: Params = {}): string {
  const given = Object.entries(params).filter((pair): pair is [string, string] => Boolean(pair[1]));
  return `#/${view}${given.length > 0 ? `?${new URLSearchParams(given)}` : ""}`;
}

/** The present view, with some of its parameters changed. */
export function linkWith(changes: Params): string {
  const { view, params } = present();
  return linkTo(view, { ...params, ...changes });
}

export function go(changes: Params): void {
  location.hash = linkWith(changes);
}

/** As `go`, but leaves no step for the Back button: for what is typed. */
export function amend(changes: Params): void {
  history.replaceState(null, "", linkWith(changes));
  dispatchEvent(new Event("hashchange"));
}

export function usePlace(): Place {
  const [place, setPlace] = useState(present);
  useEffect(() => {
    const moved = (): void => setPlace(present());
    addEventListener("hashchange", moved);
    moved();
    return () => removeEventListener("hashchange", moved);
  }, []);
  return place;
}
