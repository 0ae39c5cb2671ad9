import { readWhole } from "../byte-reader.ts";
import { decompressed } from "../bytes.ts";
import type { InputFile } from "../format.ts";
import { MIB, overLimit } from "../limits.ts";

const LIMIT_MIB = 64;

const tooLarge = () =>
  overLimit(
    `the Parquet file inside the compression is over the limit of ${LIMIT_MIB} MiB`,
    "Replace it with a copy that has no outer compression. Parquet can compress its own pages.",
  );

/** Parquet is read from its end, and compressed data only from its start, so such a file has to be held in memory. */
export async function unzipped(file: InputFile): Promise<InputFile> {
  const bytes = await readWhole(decompressed(file), LIMIT_MIB * MIB, tooLarge);
  return {
    ...file,
    size: bytes.length,
    async *read() {
      yield bytes;
    },
    readRange: async (start, end) => bytes.subarray(start, end),
  };
}
