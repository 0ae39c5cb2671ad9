import { Halt } from "../model/errors.ts";
import { isCompressed } from "./bytes.ts";
import { openDelimited } from "./csv/index.ts";
import { type InputFile, type OpenedFile, type ReadContext, withoutChanges } from "./format.ts";
import { openJson } from "./json/index.ts";
import { unzipped } from "./parquet/gzipped.ts";
import { peek } from "./peek.ts";
import { hasOnlyJson, TYPED_PRODUCERS } from "./producers/index.ts";
import { isDmsControlTable, isQlikControlTable } from "./producers/tabular/names.ts";
import { withMetadata } from "./producers/tabular/qlik-metadata.ts";
import { refuseUnreadLayout } from "./producers/unread.ts";
import { FileText } from "./text.ts";
import { unreadable } from "./unreadable.ts";

/** An object, perhaps in an array or after Kafka tombstones. A CSV field such as `{1,2}` or `[id]` is none. */
const JSON_START = /^(?:\s|null\b,?|\[)*(?:\{\s*(?:["}]|$)|(?<=[[l]\s{0,64})\]?\s*$)/;
const JSON_NAME = /\.(?:json|jsonl|ndjson)(?:\.gz|\.zstd?)?$/i;
const PARQUET_NAME = /\.parquet(?:\.gz(?:ip)?|\.zstd?)?$/i;
/** Kafka's S3 sink can store each record's key and headers beside the values. */
const KAFKA_COMPANION = /\+\d+\+\d+\.(?:keys|headers)\.[^/]*$/;

/** "PARE" is encrypted Parquet. A text file might start with the same four letters, but would go on with text. */
const isParquet = (start: Buffer): boolean =>
  /^PAR[1E]/.test(start.toString("latin1", 0, 4)) && (start[4] === 0x15 || start.includes(0));

/** The start of the text. Whatever is wrong with the file is for its reader to report. */
async function firstText(head: InputFile, { settings }: ReadContext): Promise<string> {
  try {
    for await (const text of new FileText(head, { settings })) return text.slice(0, 16_384);
  } catch (error) {
    if (!(error instanceof Halt)) throw error;
  }
  return "";
}

function refuseJsonFormat(container: string, { settings: { type } }: ReadContext): void {
  if (hasOnlyJson(type) && !TYPED_PRODUCERS.some(({ name }) => name === type))
    throw unreadable(`the file is ${container}, not ${type}`, 'Set format to "auto".');
}

async function openParquetFile(file: InputFile, context: ReadContext): Promise<OpenedFile> {
  refuseJsonFormat("Parquet", context);
  const { openParquet } = await import("./parquet/index.ts");
  return openParquet(file, context);
}

async function openAvroFile(file: InputFile, context: ReadContext): Promise<OpenedFile> {
  refuseJsonFormat("Avro", context);
  const { openAvro } = await import("./avro/index.ts");
  return openAvro(file, context);
}

/** Tells Avro, Parquet, JSON and delimited text apart by content, and hands the file to its reader. */
export async function openFile(given: InputFile, context: ReadContext): Promise<OpenedFile> {
  if (KAFKA_COMPANION.test(given.name)) return withoutChanges("debezium");
  if (isDmsControlTable(given.table)) return withoutChanges("dms");
  if (isQlikControlTable(given.table, context)) return withoutChanges("qlik");
  if (context.settings.type === "auto") refuseUnreadLayout(given.name);
  const stored = await withMetadata(given);
  const { start, head, file, close } = await peek(stored);
  try {
    if (start.toString("latin1", 0, 4) === "Obj\x01") return await openAvroFile(file, context);
    if (isParquet(start)) {
      await close();
      return await openParquetFile(stored, context);
    }
    if (isCompressed(start) && PARQUET_NAME.test(file.name))
      return await openParquetFile(await unzipped(file), context);
    const isJson =
      hasOnlyJson(context.settings.type) ||
      JSON_NAME.test(file.name) ||
      JSON_START.test(await firstText(head, context));
    // Compressed data shows by itself whether it is whole.
    const compressed = isCompressed(start);
    const text = compressed ? { ...file, compressed, onUnfinishedLine: undefined } : file;
    return await (isJson ? openJson(text, context) : openDelimited(text, context));
  } catch (error) {
    await close();
    throw error instanceof Halt ? error.at(file.name) : error;
  }
}
