/** Compares one target table with its sources, each database as it stood at one moment. */

import { SqlError, type Text } from "../../apply/session.ts";
import type { ValueSettings } from "../../config/mapping.ts";
import { qualifiedName } from "../../model/change.ts";
import { Halt } from "../../model/errors.ts";
import type { Column } from "../../model/row.ts";
import { compareRelations, type Found } from "./checksums/compare.ts";
import { formOf } from "./checksums/forms.ts";
import { Relation, type Side } from "./checksums/relation.ts";
import type { Pair } from "./pairs.ts";
import { whereOf } from "./where.ts";

export interface Difference extends Omit<Found, "key" | "columns"> {
  /** By the target's column names. In a table with no key, the whole row. */
  readonly key: Readonly<Record<string, Text>>;
  readonly columns: readonly string[];
}

export interface TableResult {
  readonly sources: readonly string[];
  readonly target: string | undefined;
  /** A table that is `missing` from the target, or whose comparison `failed`, is not equal. */
  readonly outcome: "equal" | "different" | "missing" | "failed";
  readonly sourceRows: number;
  readonly targetRows: number;
  readonly differences: readonly Difference[];
  /** More keys differ than are named. */
  readonly more: boolean;
  readonly missingColumns: readonly string[];
  readonly uncomparedColumns: readonly string[];
  readonly problem?: string;
}

interface Sides {
  readonly source: Side;
  readonly target: Side;
  readonly values: ValueSettings;
  readonly stream?: string | undefined;
  /** The most keys to name. */
  readonly limit: number;
}

export const NOT_COMPARED = {
  sourceRows: 0,
  targetRows: 0,
  differences: [],
  more: false,
  missingColumns: [],
  uncomparedColumns: [],
} as const;

export async function verifyTable(pair: Pair, sides: Sides): Promise<TableResult> {
  const { columns, missingColumns } = pair;
  const named = {
    sources: pair.sources.map(({ table }) => qualifiedName(table)),
    target: qualifiedName(pair.target),
    ...NOT_COMPARED,
    missingColumns,
    uncomparedColumns: pair.uncompared,
  };
  if (columns.length === 0) return { ...named, outcome: "failed", problem: "the tables have no column in common" };
  // Ranges are cut by values that the source has, so no column that is computed from a row's values can serve.
  const isPlaced = (at: number) => pair.sources.every((source) => source.columns[at]?.set?.fixed !== false);
  const key = pair.key.length > 0 && pair.key.every(isPlaced) ? pair.key : [...columns.keys()].filter(isPlaced);
  if (key.length === 0) return { ...named, outcome: "failed", problem: 'all of its columns are computed by "set"' };
  const nameOf = (at: number | undefined) => columns[at ?? -1]?.name ?? "";
  try {
    const { equal, found, ...counts } = await inSnapshots(sides, () => compare(pair, key, sides));
    const differences = found.slice(0, sides.limit).map((one) => ({
      ...one,
      key: Object.fromEntries(one.key.map((value, at) => [nameOf(key[at]), value])),
      columns: one.columns.map(nameOf),
    }));
    const outcome = equal && missingColumns.length === 0 ? "equal" : "different";
    return { ...named, ...counts, outcome, differences, more: found.length > sides.limit };
  } catch (error) {
    if (!(error instanceof SqlError || error instanceof Halt)) throw error;
    return { ...named, outcome: "failed", problem: error instanceof Halt ? error.details.cause : error.message };
  }
}

function compare(pair: Pair, key: readonly number[], { source, target, values, limit, stream }: Sides) {
  const across = (at: number) => [pair, ...pair.sources].map(({ columns }) => columns[at] as Column);
  const forms = pair.columns.map(({ type }, at) => formOf(across(at)[1]?.type ?? type, type));
  const operands = (columns: readonly Column[], isSource: boolean) =>
    columns.map((column, at) => {
      const form = forms[at] ?? "text";
      const clean =
        isSource && form !== "bytes" ? source.sql.cleanerOf?.(column.type, values, target.engine) : undefined;
      return { column, form, clean };
    });
  const sources = pair.sources.map((from) => {
    const where = whereOf(from, pair, stream);
    const withResults = operands(from.columns, true).map((operand, at) => {
      const { set } = from.columns[at] ?? {};
      // One that rests on the row gets its results range by range.
      const result = set?.fixed ? where.computed.get(at)?.([]) : null;
      return set ? { ...operand, result: typeof result === "string" ? source.sql.literal(result) : "NULL" } : operand;
    });
    const judges = from.settings.where !== undefined || where.columns.length > 0;
    return new Relation(source, { table: from.table, operands: withResults, key, where: judges ? where : undefined });
  });
  const first =
    key === pair.key && pair.sources.every(({ columns }) => !columns[key[0] ?? -1]?.set) ? key[0] : undefined;
  const numbered =
    first !== undefined && across(first).every(({ type, nullable }) => type.kind === "integer" && !nullable);
  const copy = new Relation(target, {
    table: pair.target,
    operands: operands(pair.columns, false),
    key,
    past: pair.past,
  });
  return compareRelations(sources, copy, numbered ? "number" : "hash", limit + 1);
}

async function inSnapshots<T>({ source, target }: Sides, work: () => Promise<T>): Promise<T> {
  try {
    for (const side of [source, target]) for (const sql of side.sql.snapshot) await side.query(sql);
    return await work();
  } finally {
    await Promise.allSettled([source.query("ROLLBACK"), target.query("ROLLBACK")]);
  }
}
