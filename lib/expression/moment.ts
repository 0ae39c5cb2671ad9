import { unlessBad } from "../model/errors.ts";
import { type Civil, civilOf, daysOf, isRealDay } from "../values/calendar.ts";
import { formatClock, formatDate, hasMoreDigits } from "../values/format-dates.ts";
import { padded } from "../values/numbers.ts";
import { inUtc, isInfinity, isZeroDate, parseDateTime, plainUtcTime } from "../values/parse-dates.ts";
import { EvaluationError } from "./errors.ts";

export const SECOND = 1e9;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export interface DateParts extends Civil {
  readonly hour: number;
  readonly minute: number;
  readonly second: number;
  readonly nanosecond: number;
}

/** A date and time with no zone, exact to the nanosecond: both fields are safe integers, or `days` is infinite. */
export class Moment {
  constructor(
    /** Since 1970. */
    readonly days: number,
    /** Since midnight. */
    readonly nanos: number,
  ) {}

  /** Undefined if there is no such day or time. */
  static of({ year, month, day, hour, minute, second, nanosecond }: DateParts): Moment | undefined {
    if (!isRealDay(year, month, day) || hour > 23 || minute > 59 || second > 59) return undefined;
    return new Moment(daysOf(year, month, day), hour * HOUR + minute * MINUTE + second * SECOND + nanosecond);
  }

  compare(other: Moment): number {
    return this.days === other.days ? this.nanos - other.nanos : this.days - other.days;
  }

  parts(): DateParts {
    if (!Number.isFinite(this.days)) throw new EvaluationError("takes an infinite date apart");
    const { nanos } = this;
    return {
      ...civilOf(this.days),
      hour: Math.floor(nanos / HOUR),
      minute: Math.floor((nanos % HOUR) / MINUTE),
      second: Math.floor((nanos % MINUTE) / SECOND),
      nanosecond: nanos % SECOND,
    };
  }

  /** As `parseMoment` reads it. */
  toString(): string {
    if (!Number.isFinite(this.days)) return this.days > 0 ? "infinity" : "-infinity";
    return formatDate(this.days, ` ${formatClock(Math.floor(this.nanos / SECOND), padded(this.nanos % SECOND, 9))}`);
  }
}

/** PowerCenter's default format. */
const MONTH_FIRST = /^\s*(\d\d)\/(\d\d)\/(\d{4})(?= |$)/;

function ofPlainTime(text: string): Moment | undefined {
  const twoDigits = (at: number) => Number(text.slice(at, at + 2));
  const [year, month, day] = [Number(text.slice(0, 4)), twoDigits(5), twoDigits(8)];
  const [hour, minute, second] = [twoDigits(11), twoDigits(14), twoDigits(17)];
  return Moment.of({ year, month, day, hour, minute, second, nanosecond: Number(text.slice(20).padEnd(9, "0")) });
}

/** Reads what a date column does, or `MM/DD/YYYY HH24:MI:SS.US`. An offset is converted to UTC. */
export function parseMoment(text: string): Moment | undefined {
  const plain = plainUtcTime(text);
  const usual = plain && ofPlainTime(plain);
  if (usual) return usual;
  if (isInfinity(text)) return new Moment(text.includes("-") ? -Infinity : Infinity, 0);
  return unlessBad(() => {
    const value = inUtc(parseDateTime(text.replace(MONTH_FIRST, "$3-$1-$2")));
    const { seconds = 0, fraction = "" } = value.time ?? {};
    if (isZeroDate(value) || hasMoreDigits(fraction, 9)) return undefined;
    const nanos = seconds * SECOND + Number(fraction.slice(0, 9).padEnd(9, "0"));
    return new Moment(daysOf(value.year, value.month, value.day), nanos);
  });
}
