import type { Halt } from "../model/errors.ts";

/** Takes exact counts of bytes from a stream. */
export class ByteReader {
  /** How many have been taken. */
  offset = 0;
  private unread: Buffer = Buffer.alloc(0);

  constructor(
    private readonly source: AsyncIterator<Uint8Array>,
    private readonly cutShort: () => Halt,
  ) {}

  /** At least `count` of the next bytes, or all that are left. */
  async peek(count: number): Promise<Buffer> {
    const parts: Uint8Array[] = [this.unread];
    for (let size = this.unread.length; size < count; ) {
      const { done, value } = await this.source.next();
      if (done) break;
      parts.push(value);
      size += value.length;
    }
    if (parts.length > 1) this.unread = Buffer.concat(parts);
    return this.unread;
  }

  async hasMore(): Promise<boolean> {
    return (await this.peek(1)).length > 0;
  }

  async take(count: number): Promise<Buffer> {
    const bytes = await this.peek(count);
    if (bytes.length < count) throw this.cutShort();
    this.unread = bytes.subarray(count);
    this.offset += count;
    return bytes.subarray(0, count);
  }

  /** Little-endian. */
  async number(size: number): Promise<number> {
    return (await this.take(size)).reduceRight((sum, byte) => sum * 256 + byte, 0);
  }
}

/** All of a stream's bytes. It stops reading as soon as they pass the limit. */
export async function readWhole(
  source: AsyncIterable<Uint8Array>,
  limit: number,
  tooLarge: () => Halt,
): Promise<Buffer> {
  const parts: Uint8Array[] = [];
  let size = 0;
  for await (const part of source) {
    parts.push(part);
    size += part.length;
    if (size > limit) throw tooLarge();
  }
  return Buffer.concat(parts);
}
