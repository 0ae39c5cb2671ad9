/** Delimited text, whoever wrote it. */
import { Halt } from "../../model/errors.ts";
import { type Batch, type InputFile, type OpenedFile, type ReadContext, withoutChanges } from "../format.ts";
import { type Reading, readingOf } from "../producers/tabular/delimited.ts";
import { SKIPPING } from "../seek.ts";
import { readRows } from "../tabular.ts";
import { FileText } from "../text.ts";
import { CsvReader, type CsvRecord } from "./reader.ts";

/** Characters that detection sees: the same ones, however the file is cut into chunks. */
const HEAD_SIZE = 64 * 1024;
/** Characters of a batch. Small, so that its rows are gone before the garbage collector has to move them. */
const BATCH_SIZE = 32 * 1024;
/** Rows of a load that are parsed before the next try to pass over some. */
const ROWS_BETWEEN_TRIES = 200;

type Chunk = string | Halt;

/** The text, starting with a chunk that holds its whole head. A halt comes as a last item, after the text before it. */
async function* chunksOf(text: FileText): AsyncGenerator<Chunk, undefined> {
  let head: string | undefined = "";
  let halt: Halt | undefined;
  try {
    for await (const chunk of text) {
      const joined: string = (head ?? "") + chunk;
      head = head !== undefined && joined.length < HEAD_SIZE ? joined : undefined;
      if (head === undefined) yield joined;
    }
  } catch (error) {
    // Without one whole line there is nothing to detect.
    if (!(error instanceof Halt) || (head !== undefined && !/[\r\n]/.test(head))) throw error;
    halt = error;
  }
  if (head !== undefined) yield head;
  if (halt) yield halt;
}

async function* batchesOf(
  reading: Reading,
  first: string,
  rest: AsyncGenerator<Chunk>,
  text: FileText,
  file: InputFile,
): AsyncGenerator<Batch> {
  let reader = new CsvReader(reading.dialect, reading.origin);
  let hasEvents = false;
  /** Returns how many records it read. */
  function* batch(read: () => readonly CsvRecord[]): Generator<Batch, number> {
    const start = reader.origin;
    const seek = text.pointAt(start);
    const records = read();
    const { events, failure } = readRows(records, reading.rows, file);
    reading.raw?.complete(events, (length) => text.utf8Between(start.offset, start.offset + length));
    if (records.length > 0) {
      const checksumAt = text.checksums(reader.origin.offset);
      hasEvents ||= events.length > 0;
      if (events.length > 0) yield { events, checksumAt, seek };
    }
    if (failure) throw failure;
    if (reader.failure) throw reader.failure.at(file.name);
    return records.length;
  }
  function* batches(chunk: string): Generator<Batch> {
    if (chunk === "" && hasEvents) yield SKIPPING;
    const { raw } = reading;
    if (raw) {
      let more = chunk;
      while (yield* batch(() => reader.read(more, false, ROWS_BETWEEN_TRIES, raw.passOver))) more = "";
    } else {
      for (let at = 0; at < chunk.length; at += BATCH_SIZE)
        yield* batch(() => reader.read(chunk.slice(at, at + BATCH_SIZE), false));
    }
    const point = hasEvents && text.seek();
    if (point) reader = new CsvReader(reading.dialect, point);
  }
  try {
    yield* batches(first.slice(reading.origin.offset));
    for await (const chunk of rest) {
      if (typeof chunk === "string") yield* batches(chunk);
      else {
        yield* batch(() => reader.flush());
        throw chunk;
      }
    }
    if (!file.onUnfinishedLine) return void (yield* batch(() => reader.read("", true)));
    yield* batch(() => reader.flush());
    if (reader.origin.offset < text.length) file.onUnfinishedLine(reader.origin.line);
  } finally {
    await rest.return(undefined);
  }
}

/** The head of a file that may still be growing. A line that is half written says nothing of its format. */
const wholeLinesOf = (text: string): string =>
  text.slice(0, text.length < HEAD_SIZE ? Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1 : HEAD_SIZE);

export async function openDelimited(file: InputFile, context: ReadContext): Promise<OpenedFile> {
  const text = new FileText(file, context);
  const chunks = chunksOf(text);
  try {
    const { value: first = "" } = await chunks.next();
    if (typeof first !== "string") throw first;
    const head = file.onUnfinishedLine ? wholeLinesOf(first) : first.slice(0, HEAD_SIZE);
    if (head === "" && first !== "") {
      file.onUnfinishedLine?.(1);
      return withoutChanges("csv");
    }
    const reading = readingOf(head, file, context);
    return { format: reading.format, batches: batchesOf(reading, first, chunks, text, file) };
  } catch (error) {
    await chunks.return(undefined);
    throw error;
  }
}
