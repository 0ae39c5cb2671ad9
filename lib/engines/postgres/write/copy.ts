/** Rows that go to the server as their file has them. */
import type { Statement } from "../../../apply/session.ts";
import type { ColumnType, FieldForm, RawRows } from "../../../model/change.ts";
import { literal } from "../quote.ts";
import { verbatimFor } from "../types/encode.ts";

/** COPY reads a field of this form as it would the value that mapping and `encode` make of it, or else refuses it. */
export function formFor(type: ColumnType, isEnum: boolean): FieldForm | undefined {
  const { kind, length, scale, precision = 6, native } = type;
  switch (kind) {
    case "integer":
      return /^-?\d+$/;
    case "decimal":
      if (scale === undefined) return /^-?\d+(?:\.\d+)?$/;
      return scale < 0 ? undefined : new RegExp(`^-?\\d+(?:\\.\\d{0,${scale}})?$`);
    case "float":
      return /^-?\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3})?$/;
    case "boolean":
      return /^(?:true|false|True|False|TRUE|FALSE|[tf01])$/;
    case "uuid":
      return /^[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}$/;
    case "time":
      return new RegExp(`^\\d\\d:\\d\\d:\\d\\d${precision > 0 ? `(?:\\.\\d{1,${precision}})?` : ""}$`);
    case "text":
      if (native?.name === "name") return undefined;
      // A varchar drops the spaces that do not fit.
      return length === undefined || native?.name === "bpchar" ? "text" : "unpadded text";
    default:
      return kind === "json" || isEnum ? "text" : verbatimFor(type);
  }
}

interface Named {
  readonly sql: string;
}

/** All the rows are of one file. */
export function copy(table: Named & { readonly columns: readonly Named[] }, rows: readonly RawRows[]): Statement {
  const { columns, delimiter, nullValue } = rows[0] as RawRows;
  const options = `FORMAT csv, DELIMITER ${literal(delimiter)}, NULL ${literal(nullValue)}`;
  return {
    sql: `COPY ${table.sql} (${columns.map((at) => table.columns[at]?.sql)}) FROM STDIN (${options})`,
    input: rows.flatMap<string | Uint8Array>(({ text, utf8 }) => utf8 ?? text),
  };
}
