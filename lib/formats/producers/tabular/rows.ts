/** What the producers' row readers share. */
import type { FormatSettings } from "../../../config/format.ts";
import type { FormatName } from "../../../config/option.ts";
import type { Cell, Change, Layout, Operation, TableName } from "../../../model/change.ts";
import type { InputFile, ReadContext } from "../../format.ts";
import { internLayout } from "../../layouts.ts";
import type { FieldColumns, FieldRecord, RowReader } from "../../tabular.ts";
import { sameName } from "./names.ts";

/** A tool that writes changes as the rows of a table whose columns are named. */
export interface TabularProducer {
  readonly name: FormatName;
  /** Whether these names of columns show that the file is this producer's. */
  recognises(names: readonly string[], settings: FormatSettings): boolean;
  /** Its operation column. If the target's table has that too, the file may be meant as plain rows. */
  opColumnIn?(names: readonly string[]): string;
  /** Texts that it may write for NULL. Outside quotes, they halt until `nullValue` is set. */
  readonly nullWords?: readonly string[];
  rows(header: FieldColumns, file: InputFile, context: ReadContext): RowReader;
}

export const indexOfColumn = (columns: FieldColumns, name: string): number =>
  columns.findIndex((column) => column !== undefined && sameName(column.name, name));

/** A field such as an operation or an id, with bytes in hex. Undefined if it is absent or empty. */
export function textAt(fields: readonly Cell[], index: number): string | undefined {
  const field = index < 0 ? undefined : fields[index];
  if (typeof field === "string") return field === "" ? undefined : field;
  return field instanceof Uint8Array ? Buffer.from(field).toString("hex").toUpperCase() : undefined;
}

/** Some of a record's fields, as a row. */
export class Image {
  readonly layout: Layout;
  /** The field that each cell comes from. */
  readonly indexes: readonly number[];
  private readonly start: number;
  private readonly adjacent: boolean;

  /** `decoding` names the columns' decoders, as `internLayout` asks. */
  constructor(
    table: TableName,
    columns: FieldColumns,
    decoding: string,
    source?: Pick<Layout, "key" | "sourceEngine">,
  ) {
    const present = columns.filter((column) => column !== undefined);
    this.layout = internLayout({ table, columns: present, ...source }, decoding);
    this.indexes = columns.flatMap((column, index) => (column ? [index] : []));
    this.start = this.indexes[0] ?? 0;
    this.adjacent = this.indexes.every((index, nth) => index === this.start + nth);
  }

  cells(fields: readonly Cell[]): Cell[] {
    if (this.adjacent) return fields.slice(this.start, this.start + this.indexes.length);
    return this.indexes.map((index) => fields[index]);
  }
}

export const hasValue = (cell: Cell): boolean => cell !== null && cell !== undefined && cell !== "";

export type Draft = { -readonly [Key in keyof Change]: Change[Key] };

/** A change with no old row, for its reader to complete. */
export function changeOf(record: FieldRecord, op: Operation, image: Image, tx?: string, time?: string): Draft {
  return {
    kind: "change",
    op,
    layout: image.layout,
    cells: image.cells(record.fields),
    oldLayout: undefined,
    oldCells: undefined,
    tx,
    time,
    record: record.text,
    line: record.line,
    end: record.end,
  };
}

/** A producer that has no old row for an update leaves all its fields empty. */
export function setOldRow(change: Draft, { layout }: Image, cells: readonly Cell[]): void {
  if (!cells.some(hasValue)) return;
  change.oldLayout = layout;
  change.oldCells = cells;
}
