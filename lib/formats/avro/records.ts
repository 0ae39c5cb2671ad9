/** The records of an Avro file's blocks, in slices of bounded size. */
import type { Halt } from "../../model/errors.ts";
import type { Checksum } from "../checksum.ts";
import type { Batch } from "../format.ts";
import { expandsTooFar, LIMITS } from "../limits.ts";
import { type Datum, type TypedRecord, textOf } from "../typed/types.ts";
import type { Block } from "./blocks.ts";
import { Decoder, damaged } from "./decoder.ts";
import type { AvroType } from "./schema.ts";

/** As `Decoder.size` counts. */
const SLICE_SIZE = 512 * 1024;

interface Slice {
  readonly records: TypedRecord[];
  /** How many records come before it, and their checksum. */
  readonly offset: number;
  readonly before: Checksum;
  readonly checksumAt: Batch["checksumAt"];
}

const misfit = (): Halt => damaged("a block's records do not fill it");

/** Few records are ever shown, and writing each one's text would cost as much as decoding it. */
class LazyText {
  readonly length: number;
  readonly #type: AvroType;
  private readonly block: Buffer;
  private readonly end: number;

  /** For the record that the decoder has just read. */
  constructor(
    type: AvroType,
    { block, tap, size }: Decoder,
    private readonly start: number,
  ) {
    this.#type = type;
    this.block = block;
    this.end = tap.pos;
    this.length = tap.pos - start + (size >> 1);
  }

  toString(): string {
    return textOf(this.#type.read(new Decoder(this.block.subarray(this.start, this.end))) as Datum[]);
  }
}

/** The checksum is of the schema and the records' bytes, so it holds under another codec, block size or sync marker. */
export class Records {
  private contentBytes = 0;
  private decodedSize = 0;

  /** `count` and `checksum` are of the records read so far. */
  constructor(
    private readonly type: AvroType,
    public count: number,
    public checksum: Checksum,
  ) {}

  /** By compression, or by values that take no bytes. */
  private hasExpandedTooFar(storedBytes: number): boolean {
    const { contentBytes, decodedSize } = this;
    return (
      contentBytes > Math.max(LIMITS.expandedSize, storedBytes * LIMITS.expansionRatio) ||
      decodedSize > Math.max(LIMITS.recordSize / 4, contentBytes * LIMITS.expansionRatio)
    );
  }

  /** Yields every good record before it throws for a bad one. `storedBytes` is how much of the file has been read. */
  *of({ count, content }: Block, storedBytes: number): Generator<Slice> {
    this.contentBytes += content.length;
    const decoder = new Decoder(content);
    for (const last = this.count + count; this.count < last; ) {
      if (this.hasExpandedTooFar(storedBytes)) throw expandsTooFar();
      const [before, offset, start] = [this.checksum, this.count, decoder.tap.pos];
      const records: TypedRecord[] = [];
      const ends: number[] = [];
      const checksumAt = (end: number) => before.with(content.subarray(start, ends[end - offset - 1])).digest();
      try {
        for (const until = this.decodedSize + SLICE_SIZE; this.count < last && this.decodedSize < until; ) {
          decoder.size = 0;
          const from = decoder.tap.pos;
          const fields = this.type.read(decoder) as Datum[] | null;
          if (this.count + 1 === last && decoder.tap.pos !== content.length) throw misfit();
          const line = ++this.count;
          // A null is a Kafka tombstone.
          if (fields) records.push({ fields, text: new LazyText(this.type, decoder, from), line, end: line });
          ends.push(decoder.tap.pos);
          this.decodedSize += decoder.size;
        }
      } catch (error) {
        yield { records, offset, before, checksumAt };
        throw error;
      }
      this.checksum = before.with(content.subarray(start, decoder.tap.pos));
      yield { records, offset, before, checksumAt };
    }
    if (decoder.tap.pos !== content.length) throw misfit();
  }
}
