/** Tries each likely delimiter on the start of a file. */
import type { FormatSettings } from "../../config/format.ts";
import { ambiguous } from "../unreadable.ts";
import type { Dialect, Origin } from "./reader.ts";
import { type SampleRow, sampleRows } from "./sample.ts";

const OTHER_DELIMITERS = [";", "\t", "|", "\x01"];

/** The sample under one delimiter. */
export interface Trial {
  readonly dialect: Dialect;
  readonly from: Origin;
  readonly rows: readonly SampleRow[];
  /** The first row that is not blank. */
  readonly first: readonly string[];
}

export type Trials = readonly [Trial, ...Trial[]];

/** One for the stated delimiter, or else one for the comma and for each other that the text holds. */
export function trialsOf(head: string, settings: FormatSettings): Trials {
  const hint = /^"?sep=([^"\r\n])"?[,;\t]*(\r\n?|\n|$)/i.exec(head);
  const from = { offset: hint?.[0].length ?? 0, line: hint ? 2 : 1 };
  const bareCr = /^[^\r\n]*\r(?!\n)/.test(head.replace(/"[^"]*("|$)/g, ""));
  const trial = (delimiter: string): Trial => {
    const dialect = { delimiter, quoted: settings.quoted ?? true, bareCr, nullValue: "" };
    const rows = sampleRows(head, from, dialect);
    return { dialect, from, rows, first: rows.find((row) => row.filled.length > 0)?.fields ?? [] };
  };
  const stated = settings.delimiter ?? hint?.[1];
  if (stated) return [trial(stated)];
  // A delimiter that occurs only inside values must lose to reading the file as one column.
  return [trial(","), ...OTHER_DELIMITERS.filter((delimiter) => head.includes(delimiter)).map(trial)];
}

/** The first of the items whose scores, compared in turn, are highest. */
export function best<T>(items: readonly T[], scores: (item: T) => readonly number[]): T | undefined {
  const lead = (one: readonly number[], other: readonly number[]) =>
    one.map((score, index) => score - (other[index] ?? 0)).find((difference) => difference !== 0) ?? 0;
  return items.toSorted((one, other) => lead(scores(other), scores(one)))[0];
}

const isSteady = ({ rows, first }: Trial, count: number): boolean =>
  rows.slice(0, count).every((row) => row.fields.length === first.length || row.filled.length === 0);

/** For a file with no header: the delimiter that gives its rows the table's width, or more. */
export function byWidth(trials: Trials, width: number | undefined): Trial {
  const scores = (trial: Trial) => {
    const { length } = trial.first;
    const fits = width === undefined ? length > 1 : length >= width;
    return [fits, fits && isSteady(trial, 3), fits || length > 1].map(Number);
  };
  return best(trials, scores) ?? trials[0];
}

/** Halts if another delimiter splits the rows just as well, as in `pen;2,50`. */
export function refuseTie(chosen: Trial, trials: Trials): void {
  const width = chosen.first.length;
  const rival = trials.find((trial) => trial !== chosen && trial.first.length === width && isSteady(trial, 20));
  if (width < 2 || !rival) return;
  const [one, other] = [chosen, rival].map(({ dialect }) => JSON.stringify(dialect.delimiter));
  throw ambiguous(`the delimiter could be ${one} or ${other}`, "Set format.delimiter.", chosen.from.line);
}
