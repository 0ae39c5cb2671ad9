/** The frame of an Avro object container file: a header, and then blocks of records. */
import type { ByteReader } from "../byte-reader.ts";
import { LIMITS, MIB, overLimit } from "../limits.ts";
import { blockTooLarge, codecNamed, type Decompress } from "./codecs.ts";
import { Decoder, damaged, LONGEST_VARINT } from "./decoder.ts";

const MAGIC_BYTES = 4;
const SYNC_BYTES = 16;
const HEADER_LIMIT_MIB = 4;

export interface Header {
  readonly schema: string;
  readonly decompress: Decompress;
  /** The marker that ends each block. */
  readonly sync: Buffer;
}

export interface Block {
  readonly count: number;
  readonly content: Buffer;
}

async function long(reader: ByteReader): Promise<number> {
  const decoder = new Decoder(await reader.peek(LONGEST_VARINT));
  const value = Number(decoder.long());
  await reader.take(decoder.tap.pos);
  return value;
}

async function headerBytes(reader: ByteReader): Promise<Buffer> {
  const size = await long(reader);
  if (size < 0) throw damaged("its header cannot be read");
  if (reader.offset + size <= HEADER_LIMIT_MIB * MIB) return reader.take(size);
  throw overLimit(
    `the Avro header is over the limit of ${HEADER_LIMIT_MIB} MiB`,
    "If the file is not damaged, have the producer write a smaller schema.",
  );
}

export async function readHeader(reader: ByteReader): Promise<Header> {
  await reader.take(MAGIC_BYTES);
  const metadata = new Map<string, string>();
  for (let count = await long(reader); count !== 0; count = await long(reader)) {
    if (count < 0) await long(reader);
    for (let left = Math.abs(count); left > 0; left--) {
      const [key, value] = [String(await headerBytes(reader)), String(await headerBytes(reader))];
      if (metadata.has(key)) throw damaged("its header repeats a key");
      metadata.set(key, value);
    }
  }
  const schema = metadata.get("avro.schema");
  if (schema === undefined) throw damaged("its header has no schema");
  return { schema, decompress: codecNamed(metadata.get("avro.codec") ?? "null"), sync: await reader.take(SYNC_BYTES) };
}

export async function readBlock(reader: ByteReader, { sync, decompress }: Header): Promise<Block> {
  const [count, size] = [await long(reader), await long(reader)];
  if (count < 0 || size < 0) throw damaged("a block has no size");
  if (size > LIMITS.recordSize) throw blockTooLarge();
  const stored = await reader.take(size);
  if (!sync.equals(await reader.take(SYNC_BYTES))) throw damaged("a block does not end with the file's sync marker");
  const content = await decompress(stored);
  if (count > content.length) throw damaged("a block has more records than bytes");
  return { count, content };
}
