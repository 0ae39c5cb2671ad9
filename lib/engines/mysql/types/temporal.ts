/** Dates and times, formatted as MySQL prints them in UTC. */
import { BadValue } from "../../../model/errors.ts";
import { formatClock, hasMoreDigits } from "../../../values/format-dates.ts";
import { padded } from "../../../values/numbers.ts";
import {
  type DateTime,
  inUtc,
  isZeroDate,
  parseDateTime,
  parseOffset,
  secondsOf,
} from "../../../values/parse-dates.ts";
import { losesOffset, losesTimeOfDay, tooFineASecond } from "../../common/bad-values.ts";
import { literal } from "../quote.ts";
import { type Declared, EXACT, type MysqlType } from "./type.ts";

const DURATION = /^(-?)(\d{1,3}):([0-5]\d)(?::([0-5]\d)(?:\.(\d*))?)? ?([a-z+-].*)?$/i;
/** A day that every month has, in a year that a TIMESTAMP holds. */
const SURE_DAY = "(?:19[89]\\d|20[0-2]\\d|203[0-7])-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\\d|2[0-8])";

/** A day that the server stores as it is, or else refuses. */
const PLAIN_DAY = "[1-9]\\d{3}-(?!00)\\d\\d-(?!00)\\d\\d";
const CLOCK = "(?:[01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d";

const unstorable = (example: string) =>
  new BadValue("is not a date or time that MySQL can store", `Write it as ${example}, or change the column's type.`);

function clockOf(seconds: number, fraction: string, digits: number): string {
  if (hasMoreDigits(fraction, digits)) throw tooFineASecond(digits);
  return formatClock(seconds, fraction.slice(0, digits).padEnd(digits, "0"));
}

/** A zero year, month or day is kept, since a MySQL source may hold one. */
function dayOf({ year, month, day }: DateTime, text: string): string {
  if (year < 0 || year > 9999 || text.includes("BC")) throw unstorable("a date up to 9999-12-31 AD");
  return `${padded(year, 4)}-${padded(month)}-${padded(day)}`;
}

const temporal = (cast: string) => ({ ...EXACT, literal, typed: (sql: string) => `CAST(${sql} AS ${cast})` });

export const date = (): MysqlType => ({
  ...temporal("DATE"),
  type: { kind: "date" },
  verbatim: new RegExp(`^${SURE_DAY}$`),
  form: new RegExp(`^${PLAIN_DAY}$`),
  format(text) {
    const value = parseDateTime(text);
    if (value.time?.seconds || hasMoreDigits(value.time?.fraction ?? "", 0)) throw losesTimeOfDay("DATETIME");
    return dayOf(value, text);
  },
});

export function dateTime({ dataType, fraction: digits }: Declared): MysqlType {
  const zoned = dataType === "timestamp";
  return {
    ...temporal(`DATETIME(${digits})`),
    type: { kind: zoned ? "timestamptz" : "timestamp", precision: digits },
    verbatim: new RegExp(`^${SURE_DAY} ${CLOCK}${digits ? `\\.\\d{${digits}}` : ""}$`),
    form: new RegExp(`^${PLAIN_DAY} ${CLOCK}${digits ? `(?:\\.\\d{1,${digits}})?` : ""}$`),
    format(text) {
      const utc = inUtc(parseDateTime(text));
      const value = `${dayOf(utc, text)} ${clockOf(utc.time?.seconds ?? 0, utc.time?.fraction ?? "", digits)}`;
      const outside = isZeroDate(utc) || value < "1970-01-01 00:00:01" || value >= "2038-01-19 03:14:08";
      if (zoned && outside && /[1-9]/.test(value)) {
        throw new BadValue("is outside the years 1970 to 2038 that a TIMESTAMP holds", "Make the column a DATETIME.");
      }
      return value;
    },
  };
}

export const time = ({ fraction: digits }: Declared): MysqlType => ({
  ...temporal(`TIME(${digits})`),
  type: { kind: "time", precision: digits },
  format(text) {
    const [found, sign, hours, minutes, seconds, fraction = "", zone = ""] = DURATION.exec(text.trim()) ?? [];
    if (!found) throw unstorable("12:30:00");
    if (parseOffset(zone)) throw losesOffset("Give the column a text type.");
    const value = clockOf(secondsOf(hours, minutes, seconds), fraction, digits);
    if (Number(hours) > 838 || /^838:59:59\.0*[1-9]/.test(value)) throw unstorable("838:59:59 at most");
    return /[1-9]/.test(value) ? sign + value : value;
  },
});
