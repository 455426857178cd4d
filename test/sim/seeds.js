/** A list of numbers and ranges, such as 7,100-200. */
export const seedsOf = (list) =>
  list.split(",").flatMap((part) => {
    const [from, to = from] = part.split("-").map(Number);
    return Array.from({ length: to - from + 1 }, (_, index) => from + index);
  });
