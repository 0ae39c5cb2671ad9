/** How to read Maxwell's values. It names no types, so the target's stand in for those that `sourceTypes` lacks. */
import type { FormatSettings } from "../../../config/format.ts";
import { type ColumnType, JsonText } from "../../../model/change.ts";
import { isJson } from "../../../values/arrays.ts";
import { type Decode, isSet } from "../../../values/conversions.ts";
import type { Heading, Image, RowColumn } from "../../record/rows.ts";
import { binaryDecoder, bitsDecoder } from "./binlog.ts";
import { imageByQuoting } from "./quoting.ts";
import { configuredType } from "./types.ts";
import { bytesDecoder, needsSourceType, refuseBase64Uuid, untypedDecoder } from "./untyped.ts";

const joinSet: Decode = (cell) =>
  cell instanceof JsonText && cell.text.startsWith("[") ? JSON.parse(cell.text).join(",") : cell;

/** A JSON column's document is written as it is, so a string in the record is a string in the document. */
const jsonString: Decode = (cell) => JSON.stringify(cell);

/** A string may also come from a text column that holds documents, as MariaDB's JSON is. */
const stringOrDocument: Decode = (cell) => {
  const [isValid, isNested] = [isJson(String(cell)), /^\s*[[{]/.test(String(cell))];
  if (isValid === isNested) return isValid ? cell : jsonString(cell);
  throw needsSourceType("could be a JSON string, or text that holds a document", '"json" or "text"');
};

const refuseNumber: Decode = () => {
  throw needsSourceType("is not a string, so its length in bytes is unknown", '"bit(16)"');
};

const refuseSet: Decode = (cell) => {
  const items = cell instanceof JsonText && /^\[\s*["\]]/.test(cell.text) ? JSON.parse(cell.text) : undefined;
  if (!items?.every((item: unknown) => typeof item === "string" && !item.includes(","))) return cell;
  throw needsSourceType("could be a SET or a JSON array", '"set" or "json"');
};

function configuredDecoder(type: ColumnType, quoted: boolean, settings: FormatSettings): Decode | undefined {
  if (isSet(type)) return joinSet;
  if (type.kind === "binary") return binaryDecoder(type, bytesDecoder(settings));
  if (type.kind === "bits") return bitsDecoder(type);
  return type.kind === "json" && quoted ? jsonString : undefined;
}

function inferredDecoder(target: ColumnType, quoted: boolean, settings: FormatSettings): Decode | undefined {
  if (!quoted && target.kind === "text" && !isSet(target)) return refuseSet;
  if (!quoted) return target.kind === "binary" ? refuseNumber : configuredDecoder(target, quoted, settings);
  if (target.kind === "json") return stringOrDocument;
  if (target.kind === "text" && target.length === 36) return refuseBase64Uuid;
  return untypedDecoder(target, bytesDecoder(settings));
}

export function maxwellImage(heading: Heading, columns: readonly RowColumn[], settings: FormatSettings): Image {
  return imageByQuoting(heading, columns, `maxwell ${settings.binary}`, (name, quoted) => {
    const type = configuredType(settings, heading, name);
    if (type) return { type, decoder: () => configuredDecoder(type, quoted, settings) };
    return { decoder: (target) => inferredDecoder(target, quoted, settings) };
  });
}
