/** The format strings of `TO_CHAR` and `TO_DATE`. */
import { daysOf, JULIAN_DAY_OF_1970, MONTH_NAMES, monthNamed } from "../values/calendar.ts";
import { padded } from "../values/numbers.ts";
import { EvaluationError } from "./errors.ts";
import { type DateParts, Moment, SECOND } from "./moment.ts";

type Draft = { -readonly [Part in keyof DateParts]: number } & { afternoon?: boolean; days?: (year: number) => number };

interface Element {
  write(parts: DateParts, moment: Moment): string;
  /** Absent if `TO_DATE` cannot use it. */
  readonly read?: { readonly pattern: RegExp; parts(text: string): Partial<Draft> };
}

const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

const weekday = ({ days }: Moment) => (((days + 4) % 7) + 7) % 7;
const dayOfYear = ({ year }: DateParts, { days }: Moment) => days - daysOf(year, 1, 1) + 1;

interface Digits {
  get(parts: DateParts, moment: Moment): number;
  set?(value: number): Partial<Draft>;
}

function digits(width: number, { get, set }: Digits): Element {
  const write = (parts: DateParts, moment: Moment) => padded(get(parts, moment), width);
  // A year of fewer digits than its format would silently be in the first millennium.
  const pattern = new RegExp(`^\\d{${width === 4 ? 4 : 1},${width}}`);
  return { write, read: set && { pattern, parts: (text) => set(Number(text)) } };
}

const plain = (part: keyof DateParts, width = 2) =>
  digits(width, { get: (parts) => parts[part], set: (value) => ({ [part]: value }) });

const shortYear = (width: number) =>
  digits(width, { get: ({ year }) => year % 10 ** width, set: (year) => ({ year: 2000 + year }) });

const fraction = (width: number): Element => ({
  write: ({ nanosecond }) => padded(nanosecond, 9).slice(0, width),
  read: { pattern: new RegExp(`^\\d{1,${width}}`), parts: (text) => ({ nanosecond: Number(text.padEnd(9, "0")) }) },
});

const monthName = (length?: number): Element => ({
  write: ({ month }) => MONTH_NAMES[month - 1]?.slice(0, length) ?? "",
  read: { pattern: /^[a-z]+/i, parts: (text) => ({ month: monthNamed(text) }) },
});

const dayName = (length?: number): Element => ({
  write: (_, moment) => WEEKDAYS[weekday(moment)]?.slice(0, length) ?? "",
  read: { pattern: /^[a-z]+/i, parts: () => ({}) },
});

const meridian: Element = {
  write: ({ hour }) => (hour < 12 ? "AM" : "PM"),
  read: { pattern: /^[ap]\.?m\.?/i, parts: (text) => ({ afternoon: /^p/i.test(text) }) },
};

const twelveHours = digits(2, { get: ({ hour }) => hour % 12 || 12, set: (hour) => ({ hour }) });

const secondsOfDay = digits(5, {
  get: (_, { nanos }) => Math.floor(nanos / SECOND),
  set: (seconds) => ({ hour: Math.floor(seconds / 3600), minute: Math.floor(seconds / 60) % 60, second: seconds % 60 }),
});

const ELEMENTS: Readonly<Record<string, Element>> = {
  YYYY: plain("year", 4),
  YYY: shortYear(3),
  YY: shortYear(2),
  Y: shortYear(1),
  RR: digits(2, { get: ({ year }) => year % 100, set: (year) => ({ year: year + (year < 50 ? 2000 : 1900) }) }),
  Q: digits(1, { get: ({ month }) => Math.ceil(month / 3) }),
  MONTH: monthName(),
  MON: monthName(3),
  MM: plain("month"),
  WW: digits(2, { get: (parts, moment) => Math.ceil(dayOfYear(parts, moment) / 7) }),
  W: digits(1, { get: ({ day }) => Math.ceil(day / 7) }),
  DDD: digits(3, { get: dayOfYear, set: (day) => ({ days: (year) => daysOf(year, 1, day) }) }),
  DD: plain("day"),
  DAY: dayName(),
  DY: dayName(3),
  D: digits(1, { get: (_, moment) => weekday(moment) + 1 }),
  J: digits(7, {
    get: (_, { days }) => days + JULIAN_DAY_OF_1970,
    set: (day) => ({ days: () => day - JULIAN_DAY_OF_1970 }),
  }),
  HH24: plain("hour"),
  HH12: twelveHours,
  HH: twelveHours,
  MI: plain("minute"),
  SSSSS: secondsOfDay,
  SSSS: secondsOfDay,
  SS: plain("second"),
  MS: fraction(3),
  US: fraction(6),
  NS: fraction(9),
  AM: meridian,
  PM: meridian,
};

/** Longer names are listed before those that they start with. */
const TOKEN = new RegExp(`${Object.keys(ELEMENTS).join("|")}|"[^"]*"|[^]`, "gi");

export const DEFAULT_FORMAT = "MM/DD/YYYY HH24:MI:SS.US";
const parsed = new Map<string, readonly (Element | string)[]>();

export function parseFormat(format: string): readonly (Element | string)[] {
  const known = parsed.get(format);
  if (known) return known;
  const tokens = (format.match(TOKEN) ?? []).map((token) => {
    const element = ELEMENTS[token.toUpperCase()];
    if (!element && /^[a-z"]$/i.test(token)) throw new EvaluationError("has a date format with an unknown part");
    return element ?? token.replaceAll('"', "");
  });
  if (parsed.size < 100) parsed.set(format, tokens);
  return tokens;
}

export function formatMoment(moment: Moment, format: string): string {
  const parts = moment.parts();
  return parseFormat(format)
    .map((token) => (typeof token === "string" ? token : token.write(parts, moment)))
    .join("");
}

/** A year that the format leaves out is 1970 rather than this one, so that no result depends on the clock. */
export function readMoment(text: string, format: string): Moment | undefined {
  const draft: Draft = { year: 1970, month: 1, day: 1, hour: 0, minute: 0, second: 0, nanosecond: 0 };
  let rest = text.trim();
  for (const token of parseFormat(format)) {
    const read = typeof token === "string" ? undefined : token.read;
    const found = typeof token === "string" ? rest.startsWith(token) && token : read?.pattern.exec(rest)?.[0];
    if (typeof found !== "string") return undefined;
    if (read) Object.assign(draft, read.parts(found));
    rest = rest.slice(found.length);
  }
  if (draft.afternoon !== undefined && draft.hour <= 12) draft.hour = (draft.hour % 12) + (draft.afternoon ? 12 : 0);
  const moment = rest === "" ? Moment.of(draft) : undefined;
  return moment && draft.days ? new Moment(draft.days(draft.year), moment.nanos) : moment;
}
