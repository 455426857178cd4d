/** How far the low-water mark may rise from a process's middle third to its last. Caches have filled by then. */
const allowed = { heapMB: 8, rssMB: 64, descriptors: 8, handles: 16 };
const fewestSamples = 12;

/** By measure, the least that each third of the samples had. Undefined if there are too few to judge by. */
export function lowWater(samples) {
  if (samples.length < fewestSamples) return undefined;
  const thirds = [0, 1, 2].map((n) => samples.slice((n * samples.length) / 3, ((n + 1) * samples.length) / 3));
  const least = (key) => thirds.map((third) => Math.min(...third.map((sample) => sample[key])));
  return Object.fromEntries(Object.keys(allowed).map((key) => [key, least(key)]));
}

export function leaks(marks = {}) {
  return Object.entries(marks)
    .filter(([key, [, middle, last]]) => last - middle > allowed[key])
    .map(([key, values]) => `${key} grew: ${values.join(", ")}`);
}
