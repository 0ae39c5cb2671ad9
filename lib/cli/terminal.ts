/** All that the command line prints goes through here, so that text from a file never acts on the terminal. */
import { counted, grouped } from "../report/words.ts";

export { counted, grouped };

export function durationText(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

export function bytesText(bytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power === 0 ? 0 : 1)} ${units[power]}`;
}

// Control codes but the line break, and the marks that reorder text.
const UNSAFE = /[^\P{Cc}\n]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

const printable = (text: string): string => text.replace(UNSAFE, escaped);

/** For a name or a value that must stay on its line. */
export const oneLine = (text: string): string => printable(text).replaceAll("\n", "\\n");

/**
 * Joins lines, leaving out the empty ones and those whose condition did not hold.
 * Give a list as it is: spreading a long one into a call overflows the stack.
 */
export const lines = (...all: readonly (string | readonly string[] | false | undefined)[]): string =>
  all.flat().filter(Boolean).join("\n");

let statusShown = false;

function write(stream: NodeJS.WriteStream, text: string): void {
  showStatus("");
  stream.write(`${printable(text)}\n`);
}

export const print = (text: string): void => write(process.stdout, text);
export const printError = (text: string): void => write(process.stderr, text);
export const printJson = (value: unknown): void => print(JSON.stringify(value));

/** A line that the next one replaces. Shown only on a terminal. */
export function showStatus(text: string): void {
  const { stderr } = process;
  if (!stderr.isTTY || (text === "" && !statusShown)) return;
  stderr.write(`\r\x1b[K${oneLine(text).slice(0, (stderr.columns || 80) - 1)}`);
  statusShown = text !== "";
}

/** Columns padded to their widest cell. Numbers are set flush right. */
export function table(header: readonly string[], rows: readonly (readonly (string | number)[])[]): string {
  const cells = [header, ...rows].map((row) =>
    row.map((cell) => (typeof cell === "number" ? grouped(cell) : oneLine(cell))),
  );
  const widths = header.map((_, column) => cells.reduce((most, line) => Math.max(most, line[column]?.length ?? 0), 0));
  const pad = (cell: string, column: number) =>
    typeof rows[0]?.[column] === "number" ? cell.padStart(widths[column] ?? 0) : cell.padEnd(widths[column] ?? 0);
  return cells.map((line) => line.map(pad).join("  ").trimEnd()).join("\n");
}
