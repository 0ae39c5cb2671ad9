/** One column of one row group, a page at a time. A row group can be far larger than memory allows. */
import { isUtf8 } from "node:buffer";
import { brotliDecompressSync, crc32, gunzipSync } from "node:zlib";
import type { ColumnMetaData, Compressors, PageHeader, SchemaTree } from "hyparquet";
import { parquetHeader, readPage } from "hyparquet/src/column.js";
import { convert, DEFAULT_PARSERS } from "hyparquet/src/convert.js";
import { decompressPage } from "hyparquet/src/datapage.js";
import { decompressLz4, decompressLz4Raw, decompressZstd } from "hyparquet-compressors";
import { Halt } from "../../model/errors.ts";
import { bufferOf } from "../../values/bytes.ts";
import { MIB, overLimit } from "../limits.ts";
import { withinTime } from "../time-limit.ts";
import { COMPLETE_COPY, unreadable } from "../unreadable.ts";
import { checkPage, readerOf } from "./page-checks.ts";
import { isText } from "./values.ts";

/** What the open pages of all columns may hold together, uncompressed. */
const PAGES_LIMIT = 192 * MIB;
/** The least that a decoded value takes, however well it was packed. */
const VALUE_BYTES = 8;
const HEADER_BYTES = 1024;

const CODECS: Compressors = {
  GZIP: (bytes, size) => gunzipSync(bytes, { maxOutputLength: size + 1 }),
  BROTLI: (bytes, size) => brotliDecompressSync(bytes, { maxOutputLength: size + 1 }),
  ZSTD: (bytes, size) => decompressZstd(bytes, new Uint8Array(size)),
  LZ4: decompressLz4,
  LZ4_RAW: decompressLz4Raw,
};

/** Bad text stays bytes, so that the halt can name its row. */
function textOf(bytes: Uint8Array): string | Uint8Array {
  const text = bufferOf(bytes).toString();
  return text.includes("\uFFFD") && !isUtf8(bytes) ? bytes : text;
}

export const damaged = (what: string): Halt =>
  unreadable(`the Parquet file is cut short or damaged: ${what}`, COMPLETE_COPY);

/** hyparquet throws plain errors, of any class, at bytes that it cannot read. */
export function decoding<T>(what: string, decode: () => T): T {
  try {
    return decode();
  } catch (error) {
    if (error instanceof Halt) throw error;
    throw new Halt({ ...damaged(`${what} cannot be read`).details, sensitive: String(error) });
  }
}

/** Shared by the columns of a row group. */
export interface GroupSource {
  read(start: number, end: number): Promise<Uint8Array>;
  /** How much to fetch at once. */
  readonly windowBytes: number;
  heldBytes: number;
  /** Counts bytes against the limit of the whole file. */
  readonly expand: (bytes: number) => void;
}

export function chunkRange(chunk: ColumnMetaData): [start: number, end: number] {
  const start = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
  return [start, start + Number(chunk.total_compressed_size)];
}

type Page = ReturnType<typeof readPage> & { readonly count: number };

/** The pages of one leaf of the schema. */
export class Pages {
  private dictionary: Parameters<typeof readPage>[3];
  private pageBytes = 0;
  private window: Uint8Array = new Uint8Array();
  private at: number;
  private readonly end: number;
  private readonly codec: ColumnMetaData["codec"];
  readonly what: string;
  private readonly decoder: Parameters<typeof readPage>[2];

  constructor(
    schemaPath: readonly SchemaTree[],
    chunk: ColumnMetaData,
    private readonly source: GroupSource,
  ) {
    const column = schemaPath.at(-1) as SchemaTree;
    const { codec, type } = chunk;
    if (codec !== "UNCOMPRESSED" && codec !== "SNAPPY" && !CODECS[codec]) {
      throw unreadable(
        `the Parquet file is compressed with ${codec}, which Tidegate does not read`,
        "Have the producer use Snappy, gzip or Zstandard.",
      );
    }
    this.codec = codec;
    [this.at, this.end] = chunkRange(chunk);
    const { name, type_length, repetition_type } = column.element;
    this.what = `a page of column ${JSON.stringify(column.path.join("."))}`;
    this.decoder = {
      pathInSchema: column.path,
      // Without its annotations, so that hyparquet converts nothing but text.
      element: { name, type_length: type === "INT96" ? 12 : type_length, repetition_type },
      schemaPath: [...schemaPath],
      // hyparquet loses the day of an INT96 whose nanoseconds are negative, so that is read as bytes.
      type: type === "INT96" ? "FIXED_LEN_BYTE_ARRAY" : type,
      codec: "UNCOMPRESSED",
      parsers: { ...DEFAULT_PARSERS, stringFromBytes: textOf },
    };
    if (isText(column.element)) this.decoder.element.converted_type = "UTF8";
  }

  /** The next page that has values. */
  async next(): Promise<Page> {
    for (;;) {
      const header = await this.header();
      this.admit(header);
      const bytes = (await this.peek(header.compressed_page_size)).subarray(0, header.compressed_page_size);
      if (bytes.length !== header.compressed_page_size) throw damaged(`${this.what} ends early`);
      if (header.crc !== undefined && crc32(bytes) !== header.crc >>> 0)
        throw damaged(`${this.what} fails its checksum`);
      this.skip(bytes.length);
      const decode = () => withinTime(this.what, () => this.decode(header, bytes), sizeOf(header));
      const page = valueCount(header) > 0 && decoding(this.what, decode);
      if (page) return page;
    }
  }

  private decode(header: PageHeader, bytes: Uint8Array): Page | undefined {
    const plain = this.decompressed(header, bytes);
    const shared = checkPage(plain, header, this.decoder);
    this.source.expand(shared);
    this.hold(shared);
    const plainHeader = { ...header, compressed_page_size: plain.length };
    const page = readPage(readerOf(plain), plainHeader, this.decoder, this.dictionary, 0);
    if (header.type !== "DICTIONARY_PAGE") return { ...page, count: valueCount(header) };
    this.dictionary = convert(page.data ?? [], this.decoder);
    return undefined;
  }

  /** hyparquet bounds some reads only by the underlying buffer, so each page gets its own. */
  private decompressed({ data_page_header_v2: v2, uncompressed_page_size }: PageHeader, bytes: Uint8Array): Uint8Array {
    const levels = v2 ? v2.repetition_levels_byte_length + v2.definition_levels_byte_length : 0;
    const size = uncompressed_page_size - levels;
    if (v2 && (v2.is_compressed === false || size === 0)) return new Uint8Array(bytes);
    const plain = new Uint8Array(uncompressed_page_size);
    plain.set(bytes.subarray(0, levels));
    plain.set(decompressPage(new Uint8Array(bytes.subarray(levels)), size, this.codec, CODECS), levels);
    return plain;
  }

  /** Makes room for a page in place of the last one. A dictionary stays. */
  private admit(header: PageHeader): void {
    const { compressed_page_size: stored, uncompressed_page_size: size, data_page_header_v2: v2 } = header;
    const levels = v2 ? [v2.repetition_levels_byte_length, v2.definition_levels_byte_length, v2.num_nulls] : [];
    if (![stored, size, valueCount(header), ...levels].every((each) => each >= 0))
      throw damaged(`${this.what} has no size`);
    this.source.heldBytes -= this.pageBytes;
    this.pageBytes = 0;
    this.hold(sizeOf(header));
    if (header.type === "DICTIONARY_PAGE") this.pageBytes = 0;
    this.source.expand(Math.max(stored, size, valueCount(header)));
  }

  private hold(bytes: number): void {
    this.source.heldBytes += bytes;
    this.pageBytes += bytes;
    if (this.source.heldBytes <= PAGES_LIMIT) return;
    throw overLimit(
      `the Parquet pages that hold this row are over the limit of ${PAGES_LIMIT / MIB} MiB`,
      "Have the producer write smaller pages or row groups.",
    );
  }

  /** A header's length is known only by reading it, and its statistics may hold long values. */
  private async header(): Promise<PageHeader> {
    if (this.at >= this.end) throw damaged(`${this.what} is missing`);
    for (let size = HEADER_BYTES; ; size *= 16) {
      const bytes = await this.peek(size);
      const reader = readerOf(bytes);
      const whole = bytes.length === this.end - this.at || size > 16 * MIB;
      try {
        const header = decoding(this.what, () => parquetHeader(reader));
        if (reader.offset >= bytes.length && !whole) continue;
        this.skip(reader.offset);
        return header;
      } catch (error) {
        if (whole) throw error;
      }
    }
  }

  /** At least `size` of the next bytes, or all that the column has left. */
  private async peek(size: number): Promise<Uint8Array> {
    const from = this.at + this.window.length;
    if (this.window.length < size && from < this.end) {
      const more = await this.source.read(from, Math.min(this.end, this.at + Math.max(size, this.source.windowBytes)));
      this.window = this.window.length === 0 ? more : Buffer.concat([this.window, more]);
    }
    return this.window;
  }

  private skip(size: number): void {
    this.window = this.window.subarray(size);
    this.at += size;
  }
}

function valueCount({ type, data_page_header, data_page_header_v2, dictionary_page_header }: PageHeader): number {
  const own =
    type === "DATA_PAGE" ? data_page_header : type === "DATA_PAGE_V2" ? data_page_header_v2 : dictionary_page_header;
  return own?.num_values ?? 0;
}

const sizeOf = (header: PageHeader): number =>
  Math.max(header.compressed_page_size, header.uncompressed_page_size, valueCount(header) * VALUE_BYTES);
