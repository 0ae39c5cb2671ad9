import { BadValue } from "../../../model/errors.ts";
import { formatBits, formatBytes, HEX, UUID, unsignedInteger } from "../../../values/bytes.ts";
import { FIX, tooLong } from "../../common/bad-values.ts";
import { literal } from "../quote.ts";
import { truthOf } from "./numbers.ts";
import { type Declared, EXACT, type MysqlType } from "./type.ts";

const isHex = (text: string) => text.length % 2 === 0 && HEX.test(text);

const BYTES: Omit<MysqlType, "format"> = {
  ...EXACT,
  type: { kind: "binary" },
  fromBytes: formatBytes,
  literal: (value: string) => (isHex(value) ? `_binary X'${value.slice(2)}'` : literal(value)),
};

/** Formatted as PostgreSQL prints bytes. Any other text stands for its own UTF-8. */
export function binary({ dataType, bytes }: Declared): MysqlType {
  const padded = dataType === "binary";
  const digitsOf = (text: string) => {
    if (isHex(text)) return text.slice(2).toLowerCase();
    if (text.startsWith("\\x")) throw new BadValue("starts with \\x but is not hexadecimal", FIX);
    return bytes === 16 && UUID.test(text) ? text.replaceAll("-", "").toLowerCase() : Buffer.from(text).toString("hex");
  };
  return {
    ...BYTES,
    format(text) {
      const digits = digitsOf(text);
      if (digits.length > 2 * bytes) throw tooLong();
      // The binary log drops the zeros that fill a BINARY, and a key has to have them.
      return `\\x${padded ? digits.padEnd(2 * bytes, "0") : digits}`;
    },
  };
}

/** As MySQL stores one: the SRID, and then WKB. */
export const geometry = (): MysqlType => ({
  ...BYTES,
  format(text) {
    if (isHex(text)) return text.toLowerCase();
    throw new BadValue("is not a geometry in MySQL's own binary form", FIX);
  },
  accepts: () => false,
  fingerprint: undefined,
  vettable: false,
});

/** Formatted with a digit for each bit. */
export function bit({ precision: length }: Declared): MysqlType {
  const fitted = (number: bigint) => {
    if (number >> BigInt(length) > 0n) throw tooLong();
    return formatBits(number, length);
  };
  return {
    ...EXACT,
    type: { kind: "bits", length },
    format(text) {
      if (text.length === length && /^[01]+$/.test(text)) return text;
      if (/^0[01]+$/.test(text)) return fitted(BigInt(`0b${text}`));
      if (/^1[01]+$/.test(text) && text.length < length) {
        throw new BadValue("could be bits or a number", `Write all ${length} bits, with leading zeros.`);
      }
      const number = truthOf(text) ?? text;
      if (/^\d{1,20}$/.test(number)) return fitted(BigInt(number));
      throw new BadValue("is neither bits nor a number", FIX);
    },
    fromBytes: (bytes) => fitted(unsignedInteger(bytes)),
    literal: (value) => `CAST(${BigInt(`0b${value}`)} AS UNSIGNED)`,
    vettable: false,
  };
}
