export const HASH_SEED = 0x811c9dc5;

/**
 * FNV-1a, which takes the values where they lie. `crc32` would need them joined and encoded first.
 * Tokens store its results, so it must never change.
 */
export function hash(start: number, data: string | Uint8Array): number {
  let sum = start;
  for (let at = 0; at < data.length; at++) {
    sum = Math.imul(sum ^ (typeof data === "string" ? data.charCodeAt(at) : (data[at] ?? 0)), 0x01000193);
  }
  return Math.imul(sum ^ (sum >>> 15) ^ data.length, 0x01000193);
}
