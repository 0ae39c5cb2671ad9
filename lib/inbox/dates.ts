/** Dates in the names of folders and files. Each is given as its digits, year first, so that text order is time order. */

const YEAR = "(?<year>(?:19|20)\\d\\d)";
const MONTH = "(?<month>0[1-9]|1[0-2])";
const DAY = "(?<day>0[1-9]|[12]\\d|3[01])";
const HOUR = "(?:[01]\\d|2[0-3])";
const SIXTY = "[0-5]\\d";

/** Every `DatePartitionSequence` of DMS, with any of its delimiters. No text fits two of them. */
const FOLDER_DATES = [
  `${YEAR}(?:[-_]?${MONTH}(?:[-_]?${DAY}(?<clock>[-_T ]?${HOUR}(?:[-_:]?${SIXTY}){0,2}Z?)?)?)?`,
  `${MONTH}[-_]?${YEAR}[-_]?${DAY}`,
  `${DAY}[-_]?${MONTH}[-_]?${YEAR}`,
].map((pattern) => new RegExp(`^${pattern}$`));

const DATE_KEY =
  /^(?:dt|ds|ts|y|m|d|h|yyyy|mm|dd|hh|hr|min|(?:\w+_)?(?:date|time|datetime|year|month|day|hour|minute))=/i;
const MOST_DATE_FOLDERS = 5;

const NAME_TIME = new RegExp(
  `(?<!\\d)${YEAR}[-_./]?${MONTH}[-_./]?${DAY}(?:[-_T /.]?${HOUR}[-_:./]?${SIXTY}(?:[-_:.]?${SIXTY}(?:\\.?\\d+)?)?Z?)?(?!\\d)`,
);

export const digitsOf = (text: string): string => text.replace(/\D/g, "");

/** `2026-3-1` as `2026-03-01`. */
export const padded = (date: string): string => date.replace(/(?<!\d)\d(?!\d)/g, "0$&");

/** The date, or date and time, in a file's name, and where it stands. */
export function findTime(name: string): { digits: string; start: number; end: number } | undefined {
  const match = NAME_TIME.exec(name);
  return match ? { digits: digitsOf(match[0]), start: match.index, end: match.index + match[0].length } : undefined;
}

export interface DateFolders {
  /** The index of the first, and of the folder after the last. */
  readonly start: number;
  readonly end: number;
  readonly digits: string;
  /** Whether every later date also sorts later by bytes. */
  readonly sortable: boolean;
}

/** The first run of folders that forms a date. */
export function findDateFolders(folders: readonly string[]): DateFolders | undefined {
  const values = folders.map((folder) => folder.replace(DATE_KEY, "").replaceAll("%3A", ":"));
  for (let start = 0; start < values.length; start++) {
    if (!/^\d/.test(values[start] ?? "")) continue;
    for (let end = Math.min(values.length, start + MOST_DATE_FOLDERS); end > start; end--) {
      const written = values.slice(start, end).join("-");
      const digits = readDate(padded(written));
      if (digits) return { start, end, digits, sortable: digits === digitsOf(written) };
    }
  }
  return undefined;
}

function readDate(text: string): string | undefined {
  for (const pattern of FOLDER_DATES) {
    const parts = pattern.exec(text)?.groups;
    if (parts) return `${parts.year}${parts.month ?? ""}${parts.day ?? ""}${digitsOf(parts.clock ?? "")}`;
  }
  return undefined;
}
