/** Reads dates and times in every format that has one sure meaning. */
import { BadValue } from "../model/errors.ts";
import { type Civil, civilOf, daysOf, isRealDay, monthNamed } from "./calendar.ts";

export type DateOrder = "day-first" | "month-first";

export interface Time {
  readonly seconds: number;
  /** The digits after the point, as written. */
  readonly fraction: string;
  /** Seconds east of UTC, if the text has a zone. */
  readonly offset: number | undefined;
}

/** Its month or day may be zero, as MySQL allows. */
export interface DateTime extends Civil {
  readonly time: Time | undefined;
}

const LONGEST = 100;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +/i;
const DATES = [
  /^\+?(?<year>\d{4,7})([-/.])(?<month>\d\d?|[a-z]+)\2(?<day>\d\d?)(?<rest>\D.*)?$/i,
  // A run of 16 or 19 digits is a count from 1970, which could pass for a day in the 18th century.
  /^(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)(?<rest>(?:\d{6}(?:\d{3})*)?(?:\D.*)?)$/,
  /^(?<first>\d\d?)([-/.]) ?(?<second>\d\d?)\2 ?(?<year>\d{4})(?<rest>\D.*)?$/,
  /^(?<day>\d\d?)\.?[- /]?(?<month>[a-z]+)[.,]?[- /]?(?<year>\d{4})(?<rest>\D.*)?$/i,
  /^(?<month>[a-z]+)\.?[- /](?<day>\d\d?),?[- /](?<year>\d{4})(?<rest>\D.*)?$/i,
  /^(?<month>[a-z]+) +(?<day>\d\d?)(?<rest> [\d:.]+) (?<year>\d{4})(?<tail> .*)?$/i,
];
const CLOCK = /^(?:,? +|[T:_-])(\d\d?)[:.](\d\d)(?:[:.](\d\d)(?:[.,](\d+))?)? *([AP]M)? *(\S*)$/i;
const COMPACT_CLOCK = /^[ T]?(\d\d)(\d\d)(\d\d)\.?(\d+)?() *(\S*)$/;

const UTC_TIME = /^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?=(?:Z|\+00(?::00)?)?$)/;

/**
 * A time such as `2026-03-01 14:30:00.5+00` or `2026-03-01T14:30:00Z` without its zone, or undefined for any other text.
 * Nearly every commit time and stored time has this form, and `parseDateTime` takes five times as long.
 */
export const plainUtcTime = (text: string): string | undefined => UTC_TIME.exec(text)?.[0];

export const unreadableDate = (): BadValue =>
  new BadValue(
    "holds text that is not a date with one sure meaning",
    "Write it as 2026-03-01 or 2026-03-01 14:30:00, with a year of four digits, and replace the file.",
  );

export const isInfinity = (text: string): boolean => /^\s*[+-]?infinity\s*$/i.test(text);

export const isZeroDate = ({ month, day }: Civil): boolean => month === 0 || day === 0;

export const secondsOf = (hours = "0", minutes = "0", seconds = "0"): number =>
  Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);

/** Seconds east of UTC for `Z`, `UTC`, `+02`, `-0330` or `+05:30:15`. */
export function parseOffset(zone: string): number | undefined {
  if (zone === "") return undefined;
  if (/^(?:Z|UTC|GMT)$/i.test(zone)) return 0;
  const [, sign, hours, minutes, seconds] = /^([+-])([01]?\d)(?::?([0-5]\d))?(?::([0-5]\d))?$/.exec(zone) ?? [];
  if (sign) return (sign === "-" ? -1 : 1) * secondsOf(hours, minutes, seconds);
  throw new BadValue(
    "holds a time whose zone is not a UTC offset",
    "Zone names can have several meanings. Have the producer write ISO 8601, as in 2026-03-01 14:30:00+01:00.",
  );
}

function parseTime(text: string): Time {
  const [, hours, minutes, seconds, fraction = "", half, zone = ""] =
    CLOCK.exec(text) ?? COMPACT_CLOCK.exec(text) ?? [];
  if (!hours || Number(hours) > (half ? 12 : 23) || Number(minutes) > 59 || Number(seconds) > 59)
    throw unreadableDate();
  const hour = half ? (Number(hours) % 12) + (half.toUpperCase() === "PM" ? 12 : 0) : Number(hours);
  return { seconds: hour * 3600 + secondsOf("0", minutes, seconds), fraction, offset: parseOffset(zone) };
}

function monthAndDay({ month, day, first, second }: Record<string, string>, order?: DateOrder): [number, number] {
  if (month !== undefined) return [Number(monthNamed(month) || month), Number(day)];
  if (order === undefined && Number(first) * Number(second) !== 0) {
    throw new BadValue(
      "holds a date that does not say whether its day or its month comes first",
      'Set values.dateOrder to "day-first" or "month-first".',
    );
  }
  return order === "day-first" ? [Number(second), Number(first)] : [Number(first), Number(second)];
}

/** Throws `BadValue` rather than guess. */
export function parseDateTime(given: string, order?: DateOrder): DateTime {
  if (given.length > LONGEST) throw unreadableDate();
  const text = given.trim().replace(WEEKDAY, "");
  const isBc = text.endsWith(" BC");
  let parts: Record<string, string> | undefined;
  for (const pattern of DATES) parts ??= pattern.exec(isBc ? text.slice(0, -3) : text)?.groups;
  if (!parts) throw unreadableDate();
  const year = isBc ? 1 - Number(parts.year) : Number(parts.year);
  const [month, day] = monthAndDay(parts, order);
  if (Number.isNaN(month)) throw unreadableDate();
  if (!isRealDay(year, month === 0 ? 1 : month, day || 1)) {
    const hint = parts.first === undefined ? "" : "Check values.dateOrder. If that is right: ";
    throw new BadValue("holds a day that is not in the calendar", `${hint}Replace the file with a corrected copy.`);
  }
  const clock = (parts.rest ?? "") + (parts.tail ?? "");
  return { year, month, day, time: clock === "" ? undefined : parseTime(clock) };
}

export function inUtc(value: DateTime): DateTime {
  const { year, month, day, time } = value;
  if (!time?.offset) return value;
  if (isZeroDate(value)) throw unreadableDate();
  const seconds = time.seconds - time.offset;
  const carried = Math.floor(seconds / 86_400);
  const utc = { seconds: seconds - carried * 86_400, fraction: time.fraction, offset: 0 };
  return { ...civilOf(daysOf(year, month, day) + carried), time: utc };
}
