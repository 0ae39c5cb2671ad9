/** How to read DMS's values, in JSON and in CSV. */
import type { FormatSettings } from "../../../config/format.ts";
import type { Cell, ColumnType, SourceColumn } from "../../../model/change.ts";
import { parseBase64, parseHex } from "../../../values/bytes.ts";
import { converted, type Decode } from "../../../values/conversions.ts";
import { type Decoder, untypedDecoder } from "./untyped.ts";

const TYPES: readonly (readonly [names: RegExp, type: ColumnType])[] = [
  [/^(?:W?STRING|N?CLOB)$/, { kind: "text" }],
  [/^(?:BYTES|BLOB)$/, { kind: "binary" }],
  [/^(?:INT(?:1|2|16)|UINT1)$/, { kind: "integer", length: 16 }],
  [/^(?:INT(?:4|32)|UINT(?:2|16))$/, { kind: "integer", length: 32 }],
  [/^(?:INT(?:8|64)|UINT(?:4|32))$/, { kind: "integer", length: 64 }],
  [/^UINT(?:8|64)$/, { kind: "integer", length: 64, unsigned: true }],
  [/^NUMERIC$/, { kind: "decimal" }],
  [/^(?:REAL4|FLOAT)$/, { kind: "float", length: 32 }],
  [/^(?:REAL8|DOUBLE)$/, { kind: "float", length: 64 }],
  [/^BOOLEAN$/, { kind: "boolean" }],
  [/^DATE$/, { kind: "date" }],
  [/^TIME$/, { kind: "time" }],
  [/^DATETIME$/, { kind: "timestamp" }],
];

export const dmsType = (name: string): ColumnType =>
  TYPES.find(([names]) => names.test(name))?.[1] ?? { kind: "other" };

/** MySQL's BIT(64) comes as eight bytes, whose hex digits could pass for bits. */
const eightBytes: Decode = (cell) => (typeof cell === "string" && cell.length === 16 ? parseHex(cell) : cell);

export const dmsDecoder =
  (bytes: (cell: Cell) => Buffer): Decoder =>
  (target) =>
    target.kind === "bits" && /^bit\(64\)/.test(target.native?.name ?? "")
      ? converted({ kind: "binary" }, target, eightBytes)
      : untypedDecoder(target, bytes);

const HEX_DECODER = dmsDecoder((cell) => parseHex(typeof cell === "string" ? cell.replace(/^0x/, "") : cell));
const BASE64_DECODER = dmsDecoder(parseBase64);

/** CSV declares no types, and writes bytes as text. Other tables of changes write them as DMS does. */
export const withDecoder = (column: SourceColumn, { binary }: FormatSettings): SourceColumn =>
  column.type ? column : { ...column, decoder: binary === "base64" ? BASE64_DECODER : HEX_DECODER };
