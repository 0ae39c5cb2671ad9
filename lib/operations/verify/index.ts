/** Shows whether a target holds what its source holds, by the stream's mapping. It writes to neither. */

import type { StreamSettings } from "../../config/stream.ts";
import type { Database } from "../../engines/database.ts";
import { ENGINES } from "../../engines/index.ts";
import { parseTableName } from "../../mapping/names.ts";
import { qualifiedName } from "../../model/change.ts";
import { UsageError } from "../../model/errors.ts";
import { isCalled } from "../table-names.ts";
import type { Side } from "./checksums/relation.ts";
import { type Pair, pairTables, withoutOverlaps } from "./pairs.ts";
import { NOT_COMPARED, type TableResult, verifyTable } from "./table.ts";

export type Compared = Pick<Database, "engine" | "query" | "readCatalog">;

export interface VerifyOptions {
  readonly source: Compared;
  readonly target: Compared;
  readonly settings: StreamSettings;
  /** What `$STREAM` reads. */
  readonly stream?: string | undefined;
  /** Source or target names. Default: every table of the source that the stream does not skip. */
  readonly tables?: readonly string[] | undefined;
  /** The most keys to name for each table. */
  readonly limit: number;
  readonly onTable?: (table: string, index: number, count: number) => void;
}

export type VerifyResult = Awaited<ReturnType<typeof verify>>;

export const verify = async (options: VerifyOptions) => (await compareTables(options)).result;

/** Also gives what a repair needs to read the rows that differ. */
export async function compareTables(options: VerifyOptions) {
  const { settings, limit, tables: names = [] } = options;
  const [source, target] = [await sideOf(options.source), await sideOf(options.target)];
  const [theirs, ours] = [await options.source.readCatalog(), await options.target.readCatalog(settings.schemas)];
  const sources = withoutOverlaps(theirs.tables, settings, ours);
  const { pairs, unpaired, skipped } = pairTables(sources, ours, settings);

  const namesOf = (pair: Pair) => [pair.target, ...pair.sources.map(({ table }) => table)];
  const known = [...pairs.flatMap(namesOf), ...unpaired.map(({ source }) => parseTableName(source))];
  const unknown = names.find((name) => !known.some((table) => isCalled(table, name)));
  if (unknown !== undefined) throw new UsageError(`The source has no table ${unknown}, or the stream skips it.`);
  const isWanted = (table: (typeof known)[number]) => names.length === 0 || names.some((name) => isCalled(table, name));
  const chosen = pairs.filter((pair) => namesOf(pair).some(isWanted));
  await refuseMirror(source, target, chosen);

  const tables: TableResult[] = unpaired
    .filter(({ source }) => isWanted(parseTableName(source)))
    .map(({ source, halt: { details } }) => ({
      sources: [source],
      target: details.table,
      ...NOT_COMPARED,
      outcome: details.code === "unknown-table" ? "missing" : "failed",
      problem: details.cause,
    }));
  for (const [index, pair] of chosen.entries()) {
    options.onTable?.(qualifiedName(pair.target), index, chosen.length);
    tables.push(await verifyTable(pair, { source, target, values: settings.values, limit, stream: options.stream }));
  }
  const equal = tables.every(({ outcome }) => outcome === "equal") && tables.some(({ sourceRows }) => sourceRows > 0);
  const filled = new Set(pairs.map((pair) => qualifiedName(pair.target)));
  const others = withoutOverlaps(ours.tables, settings, ours).map(qualifiedName);
  const partial = names.length > 0;
  const result = {
    equal,
    tables,
    /** Source tables that the stream skips. */
    skipped: partial ? [] : skipped,
    /** Target tables that no source table fills. */
    onlyInTarget: partial ? [] : others.filter((table) => !filled.has(table)),
  };
  return { result, pairs, source };
}

const sideOf = async ({ engine, query }: Compared) => ({ engine, query, sql: await ENGINES[engine].verify() });

/** A table always equals itself, which would prove nothing. */
async function refuseMirror(source: Side, target: Side, pairs: readonly Pair[]): Promise<void> {
  const mirrored = pairs.find((pair) =>
    pair.sources.some(({ table }) => qualifiedName(table) === qualifiedName(pair.target)),
  );
  const identity = async ({ query, sql }: Side) => (await query(sql.identity)).rows[0]?.[0];
  if (!mirrored || (await identity(source)) !== (await identity(target))) return;
  throw new UsageError(
    `The source and the target are one database, so ${qualifiedName(mirrored.target)} would be compared with itself. ` +
      'Check both URLs, or give the table its "target" under "tables".',
  );
}
