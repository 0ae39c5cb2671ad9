import { Readable } from "node:stream";
import { crc32, inflateRawSync } from "node:zlib";
import { snappyUncompress } from "hyparquet/src/snappy.js";
import { Halt } from "../../model/errors.ts";
import { readWhole } from "../byte-reader.ts";
import { LIMITS, MIB, overLimit } from "../limits.ts";
import { quote } from "../record/fields.ts";
import { damagedData, unreadable } from "../unreadable.ts";

export type Decompress = (stored: Buffer) => Buffer | Promise<Buffer>;

export const blockTooLarge = (): Halt =>
  overLimit(
    `an Avro block is over the size limit of ${LIMITS.recordSize / MIB} MiB`,
    "Have the producer write smaller blocks, by lowering its sync interval.",
  );

/** It starts with the size of its content, and Avro adds the content's CRC-32. */
function snappy(stored: Buffer): Buffer {
  const sizeBytes = stored.subarray(0, stored.findIndex((byte) => byte < 0x80) + 1);
  const size = sizeBytes.reduceRight((sum, byte) => sum * 0x80 + (byte & 0x7f), 0);
  if (size > LIMITS.recordSize) throw blockTooLarge();
  const content = Buffer.alloc(size);
  snappyUncompress(stored.subarray(0, -4), content);
  if (crc32(content) !== stored.readUInt32BE(stored.length - 4)) throw damagedData("snappy", false);
  return content;
}

async function zstandard(stored: Buffer): Promise<Buffer> {
  const { unzstd } = await import("../zstd.ts");
  return readWhole(unzstd(Readable.from([stored])), LIMITS.recordSize, blockTooLarge);
}

const CODECS = new Map<string, Decompress>([
  ["null", (stored) => stored],
  ["deflate", (stored) => inflateRawSync(stored, { maxOutputLength: LIMITS.recordSize })],
  ["snappy", snappy],
  ["zstandard", zstandard],
]);

export function codecNamed(name: string): Decompress {
  const decompress = CODECS.get(name);
  if (!decompress) {
    throw unreadable(
      `the Avro file is compressed with ${quote(name)}, which Tidegate does not read`,
      "Have the producer use deflate, snappy or zstandard.",
    );
  }
  return async (stored) => {
    try {
      return await decompress(stored);
    } catch (error) {
      if (error instanceof Halt) throw error;
      const { code } = error as NodeJS.ErrnoException;
      throw code === "ERR_BUFFER_TOO_LARGE" ? blockTooLarge() : damagedData(name, false);
    }
  };
}
