/** Avro object container files. */
import { setImmediate } from "node:timers/promises";
import { BadValue, Halt } from "../../model/errors.ts";
import type { Restart } from "../../model/token.ts";
import { ByteReader } from "../byte-reader.ts";
import { contentFrom } from "../bytes.ts";
import { Checksum } from "../checksum.ts";
import type { Batch, InputFile, OpenedFile, ReadContext } from "../format.ts";
import { startingWith } from "../peek.ts";
import { Restarts, SKIPPING } from "../seek.ts";
import { readRows } from "../tabular.ts";
import { type TypedProducer, typedProducerOf } from "../typed/producer.ts";
import { columnTypeOf, type RecordType } from "../typed/types.ts";
import { unreadable } from "../unreadable.ts";
import { type Header, readBlock, readHeader } from "./blocks.ts";
import { damaged } from "./decoder.ts";
import { Records } from "./records.ts";
import { parseSchema } from "./schema.ts";

const cutShort = (): Halt => damaged("it ends early");

/** One reading of a file. */
class AvroFile {
  producer: TypedProducer | undefined;
  private records: Records | undefined;
  /** After a seek, the records up to this one are read only for the checksum. */
  private applied = 0;

  constructor(
    private readonly file: InputFile,
    private readonly context: ReadContext,
  ) {}

  async *batches(): AsyncGenerator<Batch> {
    const { file } = this;
    let source = file.read()[Symbol.asyncIterator]();
    try {
      const reader = new ByteReader(source, cutShort);
      const header = await readHeader(reader);
      const type = parseSchema(header.schema);
      if (type.kind !== "record")
        throw unreadable("the Avro file holds values that are not records", "Have the producer write records.");
      this.records = new Records(type, 0, Checksum.EMPTY.with(header.schema));
      const from = yield* this.blocks(reader, 0, header, type, this.records);
      if (from?.byte === undefined) return;
      await source.return?.();
      source = contentFrom(file, from.byte);
      this.records = new Records(type, from.offset, Checksum.restored(from.checksum));
      yield* this.blocks(new ByteReader(source, cutShort), from.byte, header, type, this.records);
    } catch (error) {
      const halt = error instanceof BadValue ? unreadable(`the record ${error.problem}`, error.remedy) : error;
      throw halt instanceof Halt ? halt.at(file.name, this.records && this.records.count + 1) : halt;
    } finally {
      await source.return?.();
    }
  }

  /** `start` is where the reader began in the file. Returns early if there is a block further on to restart at. */
  private async *blocks(
    reader: ByteReader,
    start: number,
    header: Header,
    type: RecordType,
    records: Records,
  ): AsyncGenerator<Batch, Restart | undefined> {
    const { file } = this;
    const restarts = new Restarts();
    while (await reader.hasMore()) {
      const place = { offset: records.count, line: records.count + 1, byte: start + reader.offset };
      const from = restarts.at(place, records.checksum);
      for (const slice of records.of(await readBlock(reader, header), reader.offset)) {
        const { offset, checksumAt } = slice;
        const unread = slice.records.filter(({ end }) => end > this.applied);
        if (unread.length === 0) {
          if (this.producer) yield SKIPPING;
          continue;
        }
        const seek = file.seeker?.pointAt({ offset, line: offset + 1, from }, slice.before.length);
        this.producer ??= typedProducerOf(containerOf(type), unread[0], file, this.context);
        const { events, failure } = readRows(unread, this.producer.read, file);
        if (events.length > 0) yield { events, checksumAt, seek: offset < this.applied ? undefined : seek };
        if (failure) throw failure;
        // Many blocks come from one read. Without a turn of the event loop, the database's replies would wait for them all.
        await setImmediate();
        const point = events.length > 0 ? file.seeker?.take(records.count, true) : undefined;
        if (point) this.applied = point.offset;
        if (point?.from && point.from.offset > records.count) return point.from;
      }
    }
    return undefined;
  }
}

function containerOf(type: RecordType) {
  const header = type.fields.map((field) => ({ name: field.name, type: columnTypeOf(field.type) }));
  return { name: "avro", type, header };
}

export async function openAvro(file: InputFile, context: ReadContext): Promise<OpenedFile> {
  const avro = new AvroFile(file, context);
  const rest = avro.batches();
  const batches = startingWith(await rest.next(), rest);
  return { format: avro.producer?.format ?? "avro", batches };
}
