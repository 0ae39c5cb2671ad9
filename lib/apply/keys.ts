import type { Column, Row } from "../model/row.ts";
import { detached } from "../values/text.ts";
import type { ForeignKey, Values } from "./dialect.ts";
import type { TargetTable } from "./facts.ts";

/** Undefined if a value is NULL, not sent, or of a kind that only the database can compare. */
export function fingerprintOf(table: TargetTable, columns: readonly number[], values: Values): string | undefined {
  let whole: string | undefined;
  for (const column of columns) {
    const value = values[column];
    const part = typeof value === "string" ? table.columns[column]?.fingerprint?.(value) : undefined;
    if (part === undefined) return undefined;
    whole = whole === undefined ? part : `${whole}\0${part}`;
  }
  return whole;
}

/** Whether the fingerprints of both ends can be compared, so that a child's value equals a parent's of the same text. */
export const comparesAsText = ({ child, columns, parent, parentColumns }: Omit<ForeignKey, "name" | "actsOn">) =>
  columns.every((column, at) => {
    const fingerprint = child.columns[column]?.fingerprint;
    return fingerprint !== undefined && fingerprint === parent.columns[parentColumns[at] ?? -1]?.fingerprint;
  });

export const sendsKey = (table: TargetTable, values: Values): boolean =>
  table.key.length > 0 && table.key.every((column) => values[column] !== undefined);

export const sentColumns = (values: Values): number[] =>
  values.flatMap((value, column) => (value === undefined ? [] : [column]));

/** Copies of these columns' values, each at its own index, which keep nothing else of their row in memory. */
export function detachedValues(values: Values, columns: readonly number[]): Values {
  const kept: Values[number][] = [];
  for (const column of columns) kept[column] = values[column] && detached(values[column]);
  return kept;
}

/** The first column that the source has and the change does not send. */
export const unsentColumn = ({ table, values, fields }: Row): Column | undefined =>
  table.columns.find((column, at) => values[at] === undefined && (fields.fromSource?.(column) ?? !column.generated));

/** As in ` (id = 7)`, for a message. Empty if the row has no key. */
export function describeKey(table: TargetTable, values: Values): string {
  if (!sendsKey(table, values)) return "";
  const shown = (value: string) => (value.length > 80 ? `${value.slice(0, 80)}…` : value);
  const parts = table.key.map((column) => `${table.columns[column]?.name} = ${shown(values[column] ?? "NULL")}`);
  return ` (${parts.join(", ")})`;
}
