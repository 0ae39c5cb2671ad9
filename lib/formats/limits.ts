import { Halt } from "../model/errors.ts";

export const MIB = 1024 * 1024;

/** Each is above real use, and low enough to be refused within 512 MB of memory. */
export const LIMITS = {
  /** Characters of one record. */
  recordSize: 64 * MIB,
  /** Objects and arrays inside one another. */
  nesting: 1000,
  /** Columns of one row. MySQL allows as many, and PostgreSQL 1,600. */
  columns: 4096,
  /** Items of an array that is read one by one, such as the rows of a Canal message. */
  listItems: 200_000,
  /** Bytes that a compressed file may always expand to. */
  expandedSize: 512 * MIB,
  /** Past that size, how many times larger than its compressed form it may be. */
  expansionRatio: 500,
  /** Bytes of nothing but line breaks in a compressed file. Byte for byte, they are the slowest to read. */
  blankLines: 4 * MIB,
  /** Bytes that a zstd frame may refer back over. Levels up to 20 stay within it. */
  zstdWindow: 32 * MIB,
  /** For one zstd block, or for each 16 MiB of a Parquet page. Either takes milliseconds when it is sound. */
  decodingSeconds: 10,
} as const;

export const overLimit = (cause: string, remedy: string, line?: number): Halt =>
  new Halt({ code: "limit", cause, remedy, line });

export const recordTooLarge = (line?: number): Halt =>
  overLimit(
    `the record is over the size limit of ${LIMITS.recordSize / MIB} MiB`,
    "Look for a quote or a bracket that is never closed. If the row is that large, leave its largest column out at the producer.",
    line,
  );

export const nestedTooDeep = (line?: number): Halt =>
  overLimit(
    `the record is nested deeper than the limit of ${LIMITS.nesting} levels`,
    "Have the producer write such a value as a string.",
    line,
  );

export const tooManyColumns = (line?: number): Halt =>
  overLimit(
    `the record has more columns than the limit of ${LIMITS.columns}`,
    "Check that the file holds one row in each record.",
    line,
  );

export const tooManyItems = (): Halt =>
  overLimit(
    `the record has a list longer than the limit of ${LIMITS.listItems} items`,
    "Have the producer write smaller messages.",
  );

export const expandsTooFar = (): Halt =>
  overLimit(
    `the file is over the decompression limit: it expands past ${LIMITS.expandedSize / MIB} MiB, to more than ${LIMITS.expansionRatio} times its size`,
    "If its content is right, replace it with an uncompressed copy, or with smaller files.",
  );

export const expandsToBlanks = (): Halt =>
  overLimit(
    `the file is over the decompression limit: it has more than ${LIMITS.blankLines / MIB} MiB of empty lines in a row`,
    "Remove them, or replace the file with an uncompressed copy.",
  );

export const windowTooLarge = (): Halt =>
  overLimit(
    `the zstd data needs a window over the limit of ${LIMITS.zstdWindow / MIB} MiB`,
    "Compress it at level 20 or below, and without --long.",
  );
