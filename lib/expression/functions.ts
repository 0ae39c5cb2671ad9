/** The functions that give NULL when any argument is NULL. `IIF`, `DECODE`, `IN` and `ISNULL` are in compile.ts. */
import { formatMoment, parseFormat, readMoment } from "./date-format.ts";
import { difference, truncateMoment, unitNamed } from "./date-units.ts";
import { compareNumerics, type Numeric, negate, parseNumeric, remainder, toPlaces } from "./decimal.ts";
import { EvaluationError } from "./errors.ts";
import { HASHES } from "./hashes.ts";
import { Moment, parseMoment } from "./moment.ts";
import { asInteger, asMoment, asNumber, asText, EMPTY, isTrue, type Known, type Value } from "./value.ts";

export interface StrictFunction {
  readonly least: number;
  readonly most: number;
  run(...args: Known[]): Value;
  /** Checks the last argument, if it is a literal, so that a bad format is found before any row. */
  readonly checkFormat?: (format: string) => unknown;
}

/** Positions count code points, not UTF-16 units. */
const charactersOf = (text: string): string | string[] => (/[\ud800-\udfff]/.test(text) ? [...text] : text);
const joined = (characters: string | string[]) => (typeof characters === "string" ? characters : characters.join(""));

function substring(text: Known, start: Known, length?: Known): string {
  const characters = charactersOf(asText(text));
  const position = asInteger(start);
  const from = Math.max(0, position < 0 ? characters.length + position : position - 1);
  return joined(characters.slice(from, length === undefined ? undefined : from + Math.max(0, asInteger(length))));
}

function position(within: Known, search: Known, start: Known = 1, occurrence: Known = 1): number {
  const [text, wanted, first] = [asText(within), asText(search), asInteger(start) || 1];
  let left = asInteger(occurrence);
  if (left < 1) throw new EvaluationError("asks INSTR for an occurrence below 1");
  const characters = charactersOf(text);
  const skipped = first > 0 ? first - 1 : characters.length + first;
  if (wanted === "" || skipped < 0) return 0;
  let from = joined(characters.slice(0, skipped)).length;
  while (from >= 0) {
    const at = first > 0 ? text.indexOf(wanted, from) : text.lastIndexOf(wanted, from);
    if (at < 0) break;
    if (--left === 0) return charactersOf(text.slice(0, at)).length + 1;
    from = at + Math.sign(first);
  }
  return 0;
}

const trim =
  (side: "left" | "right") =>
  (text: Known, set: Known = " "): string => {
    const characters = charactersOf(asText(text));
    const unwanted = asText(set);
    let [from, to] = [0, characters.length];
    if (side === "left") while (from < to && unwanted.includes(characters[from] as string)) from++;
    else while (from < to && unwanted.includes(characters[to - 1] as string)) to--;
    return joined(characters.slice(from, to));
  };

/** PowerCenter converts the number that text starts with, and gives 0 if there is none. */
function leadingNumber(value: Known): Numeric {
  if (typeof value !== "string") return asNumber(value);
  return parseNumeric(/^\s*[+-]?\d*\.?\d*(?:e[+-]?\d+)?/i.exec(value)?.[0] ?? "") ?? 0;
}

function truncate(value: Known, to?: Known): Value {
  // A variable that is not yet set may be about to hold a date or a number, and has to compare with either.
  if (value === EMPTY) return value;
  const untypedDate = typeof value === "string" && parseNumeric(value) === undefined;
  if (value instanceof Moment || untypedDate || (typeof to === "string" && parseNumeric(to) === undefined)) {
    return truncateMoment(asMoment(value), unitNamed(asText(to ?? "DD")));
  }
  return toPlaces(asNumber(value), asInteger(to ?? 0), "truncate");
}

function toDate(value: Known, format?: Known): Value {
  if (value === EMPTY || value instanceof Moment) return value;
  const moment = format === undefined ? parseMoment(asText(value)) : readMoment(asText(value), asText(format));
  if (!moment) throw new EvaluationError("gives TO_DATE text that does not fit its format");
  return moment;
}

function character(code: Known): string {
  const point = asInteger(code);
  if (point < 0 || point > 0x10ffff) throw new EvaluationError("gives CHR a number that is no character");
  return String.fromCodePoint(point);
}

const absolute = (value: Numeric) => (compareNumerics(value, 0) < 0 ? negate(value) : value);

const dateDiff = (to: Known, from: Known, unit: Known) =>
  difference(asMoment(to), asMoment(from), unitNamed(asText(unit)));

const toChar = (value: Known, format?: Known) =>
  format === undefined ? asText(value) : formatMoment(asMoment(value), asText(format));

function takes(least: number, most: number, run: StrictFunction["run"], checkFormat?: StrictFunction["checkFormat"]) {
  return { least, most, run, checkFormat };
}

const hashes = Object.entries(HASHES).map(([name, hash]) => [name, takes(1, 1, (text) => hash(asText(text)))] as const);

export const FUNCTIONS: Readonly<Record<string, StrictFunction>> = {
  ...Object.fromEntries(hashes),
  ABS: takes(1, 1, (value) => absolute(asNumber(value))),
  CHR: takes(1, 1, character),
  DATE_DIFF: takes(3, 3, dateDiff, unitNamed),
  GET_DATE_PART: takes(2, 2, (date, unit) => unitNamed(asText(unit)).part(asMoment(date).parts()), unitNamed),
  INSTR: takes(2, 4, position),
  LENGTH: takes(1, 1, (text) => charactersOf(asText(text)).length),
  LOWER: takes(1, 1, (text) => asText(text).toLowerCase()),
  LTRIM: takes(1, 2, trim("left")),
  MOD: takes(2, 2, (dividend, divisor) => remainder(asNumber(dividend), asNumber(divisor))),
  RTRIM: takes(1, 2, trim("right")),
  SUBSTR: takes(2, 3, substring),
  TO_CHAR: takes(1, 2, toChar, parseFormat),
  TO_DATE: takes(1, 2, toDate, parseFormat),
  TO_DECIMAL: takes(1, 2, (value, scale?: Known) =>
    scale === undefined ? leadingNumber(value) : toPlaces(leadingNumber(value), asInteger(scale), "round"),
  ),
  TO_INTEGER: takes(1, 2, (value, cut = 0) => toPlaces(leadingNumber(value), 0, isTrue(cut) ? "truncate" : "round")),
  TRUNC: takes(1, 2, truncate, unitNamed),
  UPPER: takes(1, 1, (text) => asText(text).toUpperCase()),
};
