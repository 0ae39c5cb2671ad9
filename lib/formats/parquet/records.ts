/** A Parquet file's rows, in batches of bounded size. */

import type { FileMetaData, RowGroup, SchemaTree } from "hyparquet";
import { BadValue, Halt } from "../../model/errors.ts";
import type { InputFile } from "../format.ts";
import { expandsTooFar, LIMITS, recordTooLarge } from "../limits.ts";
import { type Datum, type TypedRecord, textOf } from "../typed/types.ts";
import type { ParquetColumn } from "./columns.ts";
import { FlatCursor, LeafCursor } from "./cursors.ts";
import { chunkRange, damaged, type GroupSource, Pages } from "./pages.ts";

/** What is fetched ahead, over all columns. A row group up to this size takes one request. */
const FETCH_BYTES = 16 * 1024 * 1024;
const BATCH_CHARACTERS = 256 * 1024;

export type Row = TypedRecord & { readonly text: string };

/** Counts what a file has expanded to, by compression, runs or a dictionary. */
function expansionLimit({ size }: InputFile): GroupSource["expand"] {
  let left = Math.max(LIMITS.expandedSize, size * LIMITS.expansionRatio);
  return (bytes) => {
    left -= bytes;
    if (left < 0) throw expandsTooFar();
  };
}

/** Its page has already counted a NULL, as one byte. */
const sizeWithoutNulls = ({ fields, text }: Row): number =>
  fields.reduce<number>((size, field) => (field === null ? size - "null,".length : size), text.length);

async function sourceOf(group: RowGroup, file: InputFile, expand: GroupSource["expand"]): Promise<GroupSource> {
  const ranges = group.columns.flatMap(({ meta_data }) => (meta_data ? [chunkRange(meta_data)] : []));
  const start = ranges.reduce((least, range) => Math.min(least, range[0]), file.size);
  const end = ranges.reduce((most, range) => Math.max(most, range[1]), 0);
  if (!(start >= 0 && start <= end && end <= file.size)) throw damaged("a row group lies outside it");
  const bytes = end - start > FETCH_BYTES ? undefined : await file.readRange(start, end);
  return {
    read: async (from, to) => bytes?.subarray(from - start, to - start) ?? file.readRange(from, to),
    windowBytes: bytes ? FETCH_BYTES : Math.ceil(FETCH_BYTES / ranges.length),
    heldBytes: 0,
    expand,
  };
}

/** One column of one row group. */
interface OpenColumn {
  readonly name: string;
  readonly cursors: readonly (FlatCursor | LeafCursor)[];
  take(): Datum;
}

const isOptional = ({ element }: SchemaTree): boolean => element.repetition_type !== "REQUIRED";

function opener(root: SchemaTree, group: RowGroup, source: GroupSource): (column: ParquetColumn) => OpenColumn {
  const chunks = new Map(group.columns.map(({ meta_data }) => [JSON.stringify(meta_data?.path_in_schema), meta_data]));
  function open(path: readonly SchemaTree[]): [pages: Pages, levels: number] {
    const leaf = path.at(-1) as SchemaTree;
    const chunk = chunks.get(JSON.stringify(leaf.path));
    if (!chunk || chunk.type !== leaf.element.type)
      throw damaged(`a row group lacks column ${JSON.stringify(leaf.path.join("."))}`);
    return [new Pages(path, chunk, source), Number(chunk.num_values)];
  }
  return ({ node, values, nested, source: { name } }) => {
    if (values) {
      const cursor = new FlatCursor(open([root, node])[0]);
      const take = () => {
        const stored = cursor.take();
        return stored === null ? null : (values.cell(stored) as Datum);
      };
      return { name, cursors: [cursor], take };
    }
    if (!nested) return { name, cursors: [], take: () => "" };
    const cursors = nested.paths.map((path) => new LeafCursor(...open(path), path.slice(1).filter(isOptional).length));
    const take = () => {
      const datum = nested.read({ cursors, size: 0 });
      for (const cursor of cursors) cursor.endRow();
      return datum;
    };
    return { name, cursors, take };
  };
}

function datumOf({ name, take }: OpenColumn): Datum {
  try {
    return take();
  } catch (error) {
    if (error instanceof Halt) throw error;
    if (!(error instanceof BadValue)) throw damaged(`column ${JSON.stringify(name)} does not hold its declared type`);
    const cause = `column ${JSON.stringify(name)} ${error.problem}`;
    throw new Halt({ code: "unreadable-file", cause, remedy: error.remedy, column: name });
  }
}

function recordOf(fields: Datum[], row: number): Row {
  const text = textOf(fields);
  if (text.length > LIMITS.recordSize) throw recordTooLarge();
  return { fields, text, line: row, end: row };
}

/** Yields every good row before it throws the halt for a bad one. It leaves out the first `skip.rows`, which may be raised. */
export async function* recordsOf(
  metadata: FileMetaData,
  root: SchemaTree,
  columns: readonly ParquetColumn[],
  file: InputFile,
  skip: { readonly rows: number },
): AsyncGenerator<Row[]> {
  let row = 0;
  let records: Row[] = [];
  const groups = metadata.row_groups.filter(({ num_rows }) => num_rows > 0);
  const expand = expansionLimit(file);
  try {
    // At a byte for each value, the footer may show it before any row is applied.
    expansionLimit(file)(groups.reduce((values, { num_rows }) => values + Number(num_rows) * columns.length, 0));
    for (const group of groups) {
      const last = row + Number(group.num_rows);
      if (last <= skip.rows) {
        row = last;
        continue;
      }
      const source = await sourceOf(group, file, expand);
      const open = columns.map(opener(root, group, source));
      const cursors = open.flatMap((column) => column.cursors);
      while (row < last && skip.rows < last) {
        for (const cursor of cursors) if (cursor.ready === 0) await cursor.fill();
        const until = cursors.reduce((least, { ready }) => Math.min(least, row + ready), last);
        for (; row < Math.min(until, skip.rows); row++) for (const column of open) column.take();
        for (let size = 0; row < until && size < BATCH_CHARACTERS; row++) {
          const record = recordOf(open.map(datumOf), row + 1);
          expand(sizeWithoutNulls(record));
          records.push(record);
          size += record.text.length;
        }
        yield records;
        records = [];
      }
      row = last;
    }
    // Some early writers left the count at 0.
    if (metadata.num_rows > 0 && row !== Number(metadata.num_rows))
      throw damaged("its row groups do not add up to its count of rows");
  } catch (error) {
    if (records.length > 0) yield records;
    throw error instanceof Halt ? error.at(file.name, row + 1) : error;
  }
}
