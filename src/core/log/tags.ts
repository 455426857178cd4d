// Part of the stored format: changing a constant here makes old blocks miss their own subjects.
const bitsPerTag = 20;
const probes = 8;

export const subjectTag = (subject: string): string => `s${subject}`;
export const alarmTag = (alarmkey: string): string => `k${alarmkey}`;

function everyBit(tag: string, bits: number, visit: (byte: number, mask: number) => boolean): boolean {
  let a = 0x811c9dc5;
  let b = 0x9e3779b9;
  for (let i = 0; i < tag.length; i++) {
    const code = tag.charCodeAt(i);
    a = Math.imul(a ^ code, 0x01000193);
    b = Math.imul(b ^ code, 0x85ebca6b);
    b ^= b >>> 15;
  }
  for (let probe = 0; probe < probes; probe++) {
    a = Math.imul(a ^ (a >>> 16), 0x7feb352d) + b;
    const bit = (a >>> 3) % bits;
    if (!visit(bit >>> 3, 1 << (bit & 7))) return false;
  }
  return true;
}

/** A Bloom filter that wrongly says "maybe" about once in 7,000 times. */
export function encodeTags(tags: readonly string[]): Uint8Array {
  const bytes = new Uint8Array(Math.ceil((tags.length * bitsPerTag) / 8));
  const set = (byte: number, mask: number): boolean => {
    bytes[byte] = (bytes[byte] as number) | mask;
    return true;
  };
  for (const tag of tags) everyBit(tag, bytes.length * 8, set);
  return bytes;
}

export function mayHaveTag(tags: Uint8Array, tag: string): boolean {
  return tags.length > 0 && everyBit(tag, tags.length * 8, (byte, mask) => ((tags[byte] as number) & mask) !== 0);
}
