/** What happens to a value whose source column and target column have different types. */
import { type Cell, type ColumnType, JsonText, type SourceColumn, type TypeKind } from "../model/change.ts";
import { jsonToLiteral, literalToJson, unquoted } from "./arrays.ts";
import { formatBits, formatUuid, unsignedInteger } from "./bytes.ts";
import { isNumber } from "./numbers.ts";

export type Decode = (cell: Cell) => Cell;
type Conversion = (cell: Cell, source: ColumnType, target: ColumnType) => Cell;

/** A BIT(1) may come as a boolean. */
const bitsOf = (cell: Cell): string => (typeof cell === "boolean" ? String(Number(cell)) : String(cell));
const isBits = (cell: Cell): boolean => !/[^01]/.test(bitsOf(cell));
const numberOf = (cell: Cell): bigint => BigInt(`0b0${bitsOf(cell)}`);

const bitsToNumber: Conversion = (cell) => (isBits(cell) ? numberOf(cell).toString() : cell);

/** Big-endian, as MySQL returns a BIT. */
function bitsToBytes(cell: Cell): Cell {
  if (!isBits(cell)) return cell;
  const digits = 2 * Math.ceil(bitsOf(cell).length / 8);
  return Buffer.from(numberOf(cell).toString(16).padStart(digits, "0"), "hex");
}

/** The digits of 101 would otherwise be read as three bits. */
const integerToBits: Conversion = (cell, _, { length }) =>
  typeof cell === "string" && /^\d{1,20}$/.test(cell) ? formatBits(BigInt(cell), length) : cell;

const bytesToBits: Conversion = (cell, _, { length }) =>
  cell instanceof Uint8Array ? formatBits(unsignedInteger(cell), length ?? cell.length * 8) : cell;

/** MySQL has no UUID type, so one is kept as BINARY(16) or as CHAR(36). */
const bytesToUuidText: Conversion = (cell, { native }, { length }) =>
  cell instanceof Uint8Array && length === 36 && /^binary\(16\)/i.test(native?.name ?? "") ? formatUuid(cell) : cell;

const setToArray = (cell: Cell): Cell =>
  typeof cell === "string" ? new JsonText(JSON.stringify(cell === "" ? [] : cell.split(","))) : cell;

/** Where the file does not say which text type it has, text that is no array can only be meant as a SET. */
const textToArray: Conversion = (cell, { native }, { element }) =>
  !native && (element?.kind === "text" || element?.kind === "other") && !/^\s*[[{]/.test(String(cell))
    ? setToArray(cell)
    : cell;

/** PostgreSQL would read the backslashes in MySQL's text as escapes. */
const textToBytes: Conversion = (cell, { native }) =>
  native?.engine === "mysql" && typeof cell === "string" ? Buffer.from(cell) : cell;

function elementToJson(text: string, kind: TypeKind | undefined): string {
  if (kind === "boolean") return String(text.startsWith("t"));
  const isBare = (kind === "integer" || kind === "decimal" || kind === "float") && isNumber(text);
  return kind === "json" || isBare ? text : JSON.stringify(text);
}

/** Where an array of documents comes as JSON, each is in a string. Only a literal tells their null from NULL. */
const documentsToLiteral: Conversion = (cell, { element }) =>
  element?.kind === "json" && cell instanceof JsonText ? jsonToLiteral(cell.text, unquoted) : cell;

const arrayToJson: Conversion = (cell, source, target) => {
  const literal = documentsToLiteral(cell, source, target);
  if (typeof literal !== "string" || !literal.startsWith("{")) return literal;
  return new JsonText(literalToJson(literal, (text) => elementToJson(text, source.element?.kind)));
};

/** By the source's type and then the target's. For any other pair, the target's column reads the value as it is. */
const CONVERSIONS: { [Source in TypeKind | "set"]?: { [Target in TypeKind]?: Conversion } } = {
  array: { array: documentsToLiteral, json: arrayToJson },
  binary: { bits: bytesToBits, text: bytesToUuidText },
  bits: {
    binary: bitsToBytes,
    boolean: bitsToNumber,
    decimal: bitsToNumber,
    float: bitsToNumber,
    integer: bitsToNumber,
  },
  boolean: { binary: bitsToBytes },
  integer: { bits: integerToBits },
  set: { array: setToArray, json: setToArray },
  text: { array: textToArray, binary: textToBytes },
};

export const isSet = ({ native }: ColumnType): boolean => native?.engine === "mysql" && /^set\b/i.test(native.name);

/** Runs `decode`, which gives a value of the source's type, and then converts that for the target. */
export function converted(source: ColumnType, target: ColumnType, decode?: Decode): Decode | undefined {
  const convert = CONVERSIONS[isSet(source) ? "set" : source.kind]?.[target.kind];
  return convert ? (cell) => convert(decode ? decode(cell) : cell, source, target) : decode;
}

/** All that a source column's cells go through before the stream's `values` options. */
export function decoderFor({ type, decoder }: SourceColumn, target: ColumnType): Decode | undefined {
  return type ? converted(type, target, decoder?.(target)) : decoder?.(target);
}
