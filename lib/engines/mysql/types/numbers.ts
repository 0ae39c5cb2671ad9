import { BadValue } from "../../../model/errors.ts";
import { type Decimal, INTEGER, isNumber, parseDecimal } from "../../../values/numbers.ts";
import { FIX, tooManyPlaces, WIDEN } from "../../common/bad-values.ts";
import { itself } from "../../common/formatting.ts";
import { literal } from "../quote.ts";
import { type Declared, EXACT, type MysqlType } from "./type.ts";

const TRUTH = new Map(Object.entries({ true: "1", t: "1", false: "0", f: "0" }));
const MOST_DIGITS = 65;

const notANumber = () => new BadValue("is not a number that MySQL can store", FIX);
const outOfRange = () => new BadValue("is out of the column's range", WIDEN);

function numberOf(text: string): Decimal {
  const value = parseDecimal(text);
  if (value) return value;
  throw notANumber();
}

/** With exactly `scale` places, as MySQL prints it. */
function fixedPoint(text: string, precision: number, scale: number): string {
  const value = numberOf(text);
  if (value.decimalPlaces() > scale) throw tooManyPlaces(scale);
  if (!value.isZero() && value.e >= precision - scale) throw outOfRange();
  return value.toFixed(scale);
}

/** Anything else is quoted, so that no text can become SQL. */
const bare = (value: string) => (/^-?\d+(?:\.\d+)?$/.test(value) ? value : literal(value));

const FIXED_POINT = { ...EXACT, literal: bare };

export const truthOf = (text: string): string | undefined => TRUTH.get(text.toLowerCase());

export const integer =
  (bits: number) =>
  ({ declared }: Declared): MysqlType => {
    const unsigned = declared.includes("unsigned");
    const end = 1n << BigInt(unsigned ? bits : bits - 1);
    const surelyFits = String(end).length - 1;
    return {
      ...FIXED_POINT,
      type: { kind: "integer", length: bits, ...(unsigned && { unsigned }) },
      form: INTEGER,
      // Arithmetic on an unsigned column fails below zero, and on a literal it does not.
      typed: unsigned ? (sql) => `CAST(${sql} AS UNSIGNED)` : itself,
      format(text) {
        const value = INTEGER.test(text) ? text : (truthOf(text) ?? fixedPoint(text, MOST_DIGITS, 0));
        if (value.length > MOST_DIGITS || (unsigned && value.startsWith("-"))) throw outOfRange();
        if (value.length > surelyFits && (BigInt(value) >= end || BigInt(value) < -end)) throw outOfRange();
        return value;
      },
    };
  };

export function decimal({ declared, precision, scale = 0 }: Declared): MysqlType {
  const unsigned = declared.includes("unsigned");
  const places = scale === 0 ? "" : `\\.\\d{${scale}}`;
  const whole = precision > scale ? `-?[1-9]\\d{0,${precision - scale - 1}}|0` : "0";
  const canonical = new RegExp(`^(?:${whole})${places}$`);
  return {
    ...FIXED_POINT,
    type: { kind: "decimal", precision, scale },
    form: scale === 0 ? INTEGER : new RegExp(`^-?\\d+(?:\\.\\d{1,${scale}})?$`),
    format(text) {
      const value = canonical.test(text) ? text : fixedPoint(text, precision, scale);
      if (unsigned && value.startsWith("-")) throw outOfRange();
      return value;
    },
  };
}

const LARGEST_FLOAT = 3.4028234663852886e38;

export function float({ dataType, declared, precision, scale }: Declared): MysqlType {
  const single = dataType === "float";
  const stored = (text: string) => (single ? Math.fround(Number(text)) : Number(text));
  // The usual text of the largest FLOAT is a little more than it, which MySQL refuses.
  const withinRange = (text: string) => (single && Math.abs(Number(text)) > LARGEST_FLOAT ? `${stored(text)}` : text);
  return {
    type: { kind: "float", length: single ? 32 : 64 },
    form: scale === undefined ? /^-?\d{1,20}(?:\.\d{1,20})?$/ : undefined,
    format(text) {
      if (!isNumber(text)) throw notANumber();
      const value = stored(text);
      const lost = !Number.isFinite(value) || (value === 0 && !numberOf(text).isZero());
      if (lost || (value < 0 && declared.includes("unsigned"))) throw outOfRange();
      return scale === undefined ? text.trim() : fixedPoint(text, precision, scale);
    },
    literal: scale === undefined ? (value) => literal(withinRange(value)) : bare,
    // A FLOAT(M, D) equals a decimal to D places.
    typed: scale === undefined ? (sql) => `CAST(${sql} AS ${single ? "FLOAT" : "DOUBLE"})` : itself,
    fingerprint: undefined,
    exact: false,
    vettable: scale === undefined,
  };
}

/** MySQL would read 69 as 2069. */
export const year = (): MysqlType => ({
  ...FIXED_POINT,
  type: { kind: "integer", length: 16 },
  vettable: false,
  format(text) {
    const value = fixedPoint(text, 4, 0);
    if (value !== "0" && (Number(value) < 1901 || Number(value) > 2155)) throw outOfRange();
    return value.padStart(4, "0");
  },
});
