/** The values of Avro and Parquet, whose files declare their types. */
import { type Cell, type ColumnType, JsonText, type Located, type RecordText } from "../../model/change.ts";
import { formatBytes } from "../../values/bytes.ts";
import type { Schema } from "../record/record.ts";

/**
 * A scalar is a cell in its standard form. A record is the list of its fields, a map a list of `[key, value]`, and a
 * union `[index of the branch, value]`. An exact integer may stay a number until it is needed, as many never are.
 */
export type Datum = string | number | boolean | Uint8Array | null | readonly Datum[];

export interface TypedRecord extends Located {
  readonly fields: Datum[];
  readonly text: RecordText;
}

/** Any type may be null, so a union is one with several other branches. A record may contain itself. */
export type DataType = (
  | { readonly kind: "scalar"; readonly column: ColumnType }
  | { readonly kind: "record"; readonly fields: readonly { readonly name: string; readonly type: DataType }[] }
  | { readonly kind: "array"; readonly items: DataType }
  | { readonly kind: "map"; readonly keys: DataType; readonly values: DataType }
  | { readonly kind: "union"; readonly branches: readonly DataType[] }
) & {
  /** What Kafka Connect has noted of it in an Avro schema. */
  readonly connect?: Pick<Schema, "name" | "parameters"> | undefined;
};

export type RecordType = DataType & { kind: "record" };

type BytesFormat = (bytes: Uint8Array) => string;

/** What any value counts for against the size limit of a record, beside its text. */
export const VALUE_SIZE = 32;

export const isNumeric = (type: DataType): boolean =>
  type.kind === "scalar" && /^(?:integer|decimal|float)$/.test(type.column.kind);

function branchOf(branches: readonly DataType[], [index, datum = null]: readonly Datum[]): [DataType, Datum] {
  return [branches[Number(index)] as DataType, datum];
}

function jsonOf(type: DataType, datum: Datum | undefined = null, bytes: BytesFormat): string {
  if (datum instanceof Uint8Array) return JSON.stringify(bytes(datum));
  if (datum === null || typeof datum !== "object" || type.kind === "scalar") {
    // JSON has no number for NaN or infinity.
    return typeof datum === "string" && isNumeric(type) && /\d/.test(datum) ? datum : JSON.stringify(datum);
  }
  switch (type.kind) {
    case "union":
      return jsonOf(...branchOf(type.branches, datum), bytes);
    case "array":
      return `[${datum.map((item) => jsonOf(type.items, item, bytes))}]`;
    case "record":
      return `{${type.fields.map((field, at) => `${JSON.stringify(field.name)}:${jsonOf(field.type, datum[at], bytes)}`)}}`;
    case "map":
      return `{${(datum as readonly Datum[][]).map(([key, value]) => {
        const name = jsonOf(type.keys, key, bytes);
        return `${name.startsWith('"') ? name : JSON.stringify(name)}:${jsonOf(type.values, value, bytes)}`;
      })}}`;
  }
}

/** A nested value becomes JSON, with its numbers exact. */
export function cellOf(type: DataType, datum: Datum, bytes: BytesFormat = formatBytes): Cell {
  if (!Array.isArray(datum)) return typeof datum === "number" ? String(datum) : (datum as Cell);
  if (type.kind === "union") return cellOf(...branchOf(type.branches, datum), bytes);
  return new JsonText(jsonOf(type, datum, bytes));
}

/** Undefined for a union, whose values differ in type. */
export function columnTypeOf(type: DataType): ColumnType | undefined {
  if (type.kind === "scalar") return type.column;
  if (type.kind !== "array") return type.kind === "union" ? undefined : { kind: "json" };
  const items = columnTypeOf(type.items);
  return { kind: "array", element: items?.element ?? items };
}

function printable(datum: Datum): Datum {
  if (datum instanceof Uint8Array) return formatBytes(datum);
  if (typeof datum === "number") return String(datum);
  return typeof datum === "object" && datum !== null ? datum.map(printable) : datum;
}

/** A record has no text of its own, so rejects use its values as a JSON array. Parquet's stored checksums do too. */
export const textOf = (fields: readonly Datum[]): string => JSON.stringify(fields.map(printable));
