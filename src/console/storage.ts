type Keep = "localStorage" | "sessionStorage";

/** A browser that forbids storage throws at the very mention of it. The console then merely forgets. */
function using<T>(keep: Keep, use: (storage: Storage) => T): T | undefined {
  try {
    return use(window[keep]);
  } catch {
    return undefined;
  }
}

/** Brokers behind one proxy share an origin, and differ by path. */
const keyOf = (name: string): string => `tocsin.${name}.${location.pathname}`;

export function recall(name: string): string | undefined {
  const read = (storage: Storage): string | null => storage.getItem(keyOf(name));
  return using("sessionStorage", read) ?? using("localStorage", read) ?? undefined;
}

export function forget(name: string): void {
  for (const keep of ["localStorage", "sessionStorage"] as const) using(keep, (its) => its.removeItem(keyOf(name)));
}

export function remember(name: string, value: string, keep: Keep): void {
  forget(name);
  using(keep, (storage) => storage.setItem(keyOf(name), value));
}
