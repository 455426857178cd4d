/** Doubles from `firstMs` up to `mostMs`, and waits between half and all of that. `failures` counts from 1. */
export function backOff(failures: number, firstMs: number, mostMs: number, random: number): number {
  return Math.min(mostMs, firstMs * 2 ** Math.min(30, failures - 1)) * (0.5 + random / 2);
}
