/** Parquet files. Their producers are those of Avro. */
import { setImmediate } from "node:timers/promises";
import { type FileMetaData, parquetMetadata, parquetSchema } from "hyparquet";
import type { Halt } from "../../model/errors.ts";
import { parseSchema } from "../avro/schema.ts";
import { Checksum } from "../checksum.ts";
import type { Batch, InputFile, OpenedFile, ReadContext } from "../format.ts";
import { LIMITS, MIB, overLimit, tooManyColumns } from "../limits.ts";
import { startingWith } from "../peek.ts";
import { Restarts, SKIPPING } from "../seek.ts";
import { type RowReader, readRows } from "../tabular.ts";
import { typedProducerOf } from "../typed/producer.ts";
import { textOf } from "../typed/types.ts";
import { unreadable } from "../unreadable.ts";
import { columnOf } from "./columns.ts";
import { avroField } from "./nested.ts";
import { damaged, decoding } from "./pages.ts";
import { type Row, recordsOf } from "./records.ts";

const TAIL_BYTES = 256 * 1024;
/** The footer's length and the closing "PAR1". */
const TRAILER_BYTES = 8;
const FOOTER_LIMIT_MIB = 16;

const encrypted = (): Halt =>
  unreadable(
    "the Parquet file is encrypted, which Tidegate does not read",
    "Have the producer write it unencrypted, and use the bucket's encryption instead.",
  );

async function metadataOf(file: InputFile): Promise<FileMetaData> {
  let tail = Buffer.from(await file.readRange(Math.max(0, file.size - TAIL_BYTES), file.size));
  const magic = tail.toString("latin1", tail.length - 4);
  if (magic === "PARE") throw encrypted();
  if (magic !== "PAR1" || tail.length < TRAILER_BYTES) throw damaged("it has no footer");
  const size = tail.readUInt32LE(tail.length - TRAILER_BYTES) + TRAILER_BYTES;
  if (size > file.size) throw damaged("its footer is longer than the file");
  if (size > FOOTER_LIMIT_MIB * MIB) {
    const cause = `the Parquet footer is over the limit of ${FOOTER_LIMIT_MIB} MiB`;
    throw overLimit(cause, "Have the producer write larger row groups, or smaller files.");
  }
  if (size > tail.length) tail = Buffer.from(await file.readRange(file.size - size, file.size));
  const metadata = decoding("its footer", () => parquetMetadata(tail, { geoparquet: false }));
  // The footer may be left readable while columns are encrypted.
  if (metadata.row_groups.some(({ columns }) => columns.some((column) => column.crypto_metadata))) throw encrypted();
  return metadata;
}

/** Kafka Connect's own types, such as Debezium's times, are only in the Avro schema that its sink puts in the footer. */
function connectTypeOf({ key_value_metadata = [] }: FileMetaData) {
  const schema = key_value_metadata.find(({ key }) => key === "parquet.avro.schema" || key === "avro.schema")?.value;
  return schema?.includes('"connect.name"') ? parseSchema(schema) : undefined;
}

const wholeText = (records: readonly Row[]): string => records.map(({ text }) => text).join("");

/** Version 0.1 read no nested value, and its checksums have an empty string for each. */
const textWithout = (isNested: readonly boolean[]) => (records: readonly Row[]) =>
  records.map(({ fields }) => textOf(fields.map((field, at) => (isNested[at] ? "" : field)))).join("");

/** The checksum is of names and values, so it holds when the same rows are written again with another codec. */
async function* batchesOf(
  source: AsyncIterable<Row[]>,
  names: readonly string[],
  rows: RowReader<Row>,
  contentOf: (records: readonly Row[]) => string,
  file: InputFile,
  skip: { rows: number },
): AsyncGenerator<Batch> {
  const restarts = new Restarts();
  /** After a seek, the rows up to this one are read only for the checksum. */
  let applied = 0;
  let checksum = Checksum.EMPTY.with(JSON.stringify(names));
  for await (const records of source) {
    const [first] = records;
    if (!first) {
      yield SKIPPING;
      continue;
    }
    const [before, place] = [checksum, { offset: first.end - 1, line: first.line }];
    const from = restarts.at(place, before);
    const seek = place.offset < applied ? undefined : file.seeker?.pointAt({ ...place, from }, before.length);
    checksum = checksum.with(contentOf(records));
    const { events, failure } = readRows(records.slice(Math.max(0, applied - place.offset)), rows, file);
    const checksumAt = (end: number) => before.with(contentOf(records.filter((record) => record.end <= end))).digest();
    if (events.length > 0) yield { events, checksumAt, seek };
    if (failure) throw failure;
    // A row group comes from one read. Without a turn of the event loop, the database's replies would wait for all of it.
    await setImmediate();
    const reached = place.offset + records.length;
    const point = events.length > 0 ? file.seeker?.take(reached, true) : undefined;
    if (point) applied = point.offset;
    if (!point?.from || point.from.offset <= reached) continue;
    skip.rows = point.from.offset;
    checksum = Checksum.restored(point.from.checksum);
  }
}

export async function openParquet(file: InputFile, context: ReadContext): Promise<OpenedFile> {
  const metadata = await metadataOf(file);
  const root = decoding("its schema", () => parquetSchema(metadata));
  if (root.children.length > LIMITS.columns) throw tooManyColumns();
  const avro = connectTypeOf(metadata);
  const columns = decoding("its schema", () =>
    root.children.map((node) => columnOf(root, node, avroField(avro, node.element.name))),
  );
  if (!columns.some(({ values, nested }) => values ?? nested)) {
    throw unreadable(
      "the Parquet file has no column of a type that Tidegate reads",
      "Have the producer write its values as text or JSON.",
    );
  }
  const header = columns.map(({ source }) => source);
  const names = header.map(({ name }) => name);
  const skip = { rows: 0 };
  const records = recordsOf(metadata, root, columns, file, skip);
  const first = await records.next();
  const fields = columns.map(({ source, type }) => ({ name: source.name, type }));
  const type = { kind: "record", fields, connect: avro && { ...avro.connect } } as const;
  const sample = first.done ? undefined : first.value[0];
  const isNested = columns.map(({ nested }) => nested !== undefined);
  const hasCells = !isNested.includes(true);
  const { format, read } = typedProducerOf({ name: "parquet", type, header, hasCells }, sample, file, context);
  const mayHaveOldChecksum = context.startedByRelease && !hasCells && format !== "debezium";
  const contentOf = mayHaveOldChecksum ? textWithout(isNested) : wholeText;
  return { format, batches: batchesOf(startingWith(first, records), names, read, contentOf, file, skip) };
}
