import type { Fingerprint } from "../../../apply/facts.ts";
import { BadValue } from "../../../model/errors.ts";
import { FIX, tooLong } from "../../common/bad-values.ts";
import { itself, withoutTrailing } from "../../common/formatting.ts";
import { identifier, literal } from "../quote.ts";
import { type Declared, EXACT, type MysqlType } from "./type.ts";

const PRINTABLE = /^[ -~]*$/;
const ASTRAL = /[\u{10000}-\u{10ffff}]/gu;

/** The characters that each set is known to hold. Of any other, only the database can say. */
const REPERTOIRES = new Map([
  ["utf8mb4", /(?:)/],
  ["utf8mb3", /^[^\ud800-\udfff]*$/],
  ["utf8", /^[^\ud800-\udfff]*$/],
  ["latin1", /^[\0-\x7f\xa0-\xff]*$/],
  ["ascii", /^[\0-\x7f]*$/],
]);

/** In these, printable ASCII characters are equal only to themselves in another case, and none is ignored. */
const PLAIN_COLLATION =
  /^(?:utf8(?:mb[34])?_(?:general|unicode|unicode_520|0900_a[is])|latin1_swedish|ascii_general)_c[is]$/;

const padded: Fingerprint = (value) => withoutTrailing(value, " ");
const caseless: Fingerprint = (value) => (PRINTABLE.test(value) ? value.toLowerCase() : undefined);
const caselessPadded: Fingerprint = (value) => caseless(withoutTrailing(value, " "));
const printable: Fingerprint = (value) => (PRINTABLE.test(value) ? value : undefined);
const printablePadded: Fingerprint = (value) => printable(withoutTrailing(value, " "));

/** Which accents, ligatures and marks a collation ignores is left to the database. */
function fingerprintFor(charset: string, collation: string): Fingerprint | undefined {
  const pads = !collation.includes("_0900_");
  if (collation.endsWith("_bin")) {
    if (charset === "utf8mb4") return pads ? padded : itself;
    return REPERTOIRES.has(charset) ? printablePadded : undefined;
  }
  if (!PLAIN_COLLATION.test(collation)) return undefined;
  return collation.endsWith("_cs") ? printable : pads ? caselessPadded : caseless;
}

function collated({ charset, collation }: Declared) {
  const suffix = `USING ${identifier(`${charset}`)}) COLLATE ${identifier(`${collation}`)}`;
  return { literal, typed: (sql: string) => `CONVERT(${sql} ${suffix}` };
}

export function text(column: Declared): MysqlType {
  const { dataType, characters, bytes, charset, collation } = column;
  const counted = dataType.endsWith("char");
  const repertoire = REPERTOIRES.get(`${charset}`);
  const fits = (value: string) => {
    if (counted) return value.length <= characters || value.replace(ASTRAL, " ").length <= characters;
    return (
      value.length * 3 <= bytes || (charset?.startsWith("utf8") ? Buffer.byteLength(value) : value.length) <= bytes
    );
  };
  return {
    ...collated(column),
    type: { kind: "text", ...(counted && { length: characters }) },
    // Only a CHAR drops white space without a warning.
    form: dataType === "char" ? "unpadded text" : "text",
    format(given) {
      // A CHAR gives back no trailing spaces, whatever was stored.
      const value = dataType === "char" ? withoutTrailing(given, " ") : given;
      // The database refuses other long values, but drops white space.
      if (!fits(value) && /\s/.test(value.slice(-1))) throw tooLong();
      return value;
    },
    accepts: (value) => fits(value) && repertoire?.test(value) === true,
    fingerprint: fingerprintFor(`${charset}`, `${collation}`),
    exact: collation === "utf8mb4_0900_bin",
    vettable: true,
  };
}

const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", 0: "\0" };

/** Those of an ENUM or a SET, from its type as the catalog prints it. */
export const labelsIn = (declared: string): string[] =>
  Array.from(declared.matchAll(/'((?:[^']|'')*)'/g), ([, label = ""]) =>
    label.replace(/''|\\(.)/gs, (_, escaped = "'") => ESCAPES[escaped] ?? escaped),
  );

/** MySQL would take a number as a label's place, and a label in another case as that label. */
export function labelled(column: Declared): MysqlType {
  const labels = new Map(labelsIn(column.declared).map((label, place) => [label, place]));
  const placeOf = (label: string) => {
    // The catalog prints a character beyond the Basic Multilingual Plane as a question mark.
    const place = labels.get(label) ?? labels.get(label.replace(ASTRAL, "?"));
    if (place === undefined) throw new BadValue(`is not a label of the column's ${column.dataType.toUpperCase()}`, FIX);
    return place;
  };
  const inOrder = (members: readonly string[]) =>
    [...new Set(members)]
      .map((label) => ({ label, place: placeOf(label) }))
      .sort((one, other) => one.place - other.place)
      .map(({ label }) => label)
      .join();
  return {
    ...EXACT,
    ...collated(column),
    type: { kind: "text" },
    format: (value) => inOrder(column.dataType === "enum" ? [value] : value === "" ? [] : value.split(",")),
    accepts: (value) => !column.declared.includes("?") || value === "",
    vettable: false,
  };
}
