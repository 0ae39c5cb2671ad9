/** `verify --repair`: makes the rows that differ equal to the source's. */

import { qualifiedName } from "../../../model/change.ts";
import { TidegateError } from "../../../model/errors.ts";
import type { Site } from "../../site.ts";
import { compareTables, type VerifyOptions, verify } from "../index.ts";
import type { Difference, TableResult } from "../table.ts";
import { type Corrections, correctionsOf, obstacle } from "./changes.ts";
import { readProgress, writeCorrections } from "./operations.ts";

const MOST_ATTEMPTS = 3;

export interface RepairOptions extends VerifyOptions {
  readonly site: Pick<Site, "run">;
  /** False for a stream that has never run, and whose files are not known. */
  readonly readsFiles: boolean;
  /** Is shown the tables whose named keys will be written, and throws to stop that. */
  confirm(tables: readonly TableResult[]): Promise<void>;
}

export type RepairResult = Awaited<ReturnType<typeof repair>>;

/** The result is that of a comparison after the repair. */
export async function repair(options: RepairOptions) {
  const { site, readsFiles } = options;
  let agreed: Set<string> | undefined;
  for (let attempt = 1; attempt <= MOST_ATTEMPTS; attempt++) {
    const { progress, backlog } = await site.run(readProgress, { readsFiles });
    if (backlog.length > 0)
      throw refusal(`rows that wait for a change cannot be told from wrong ones.\n${backlog.join("\n")}`);
    const { result, pairs, source } = await compareTables(options);
    const unequal = result.tables
      .filter(({ outcome }) => outcome !== "equal")
      .map((table) => {
        const pair = pairs.find(({ target }) => qualifiedName(target) === table.target);
        return { table, pair, reason: obstacle(table, pair) };
      });
    const notRepaired = unequal.flatMap(({ table, reason }) =>
      reason ? { table: table.target ?? table.sources.join(), reason } : [],
    );
    const repairable = unequal.flatMap(({ table, pair, reason }) => (pair && !reason ? { table, pair } : []));
    if (repairable.length === 0) return { ...result, repaired: { written: 0, deleted: 0 }, notRepaired };

    if (!agreed) await options.confirm(repairable.map(({ table }) => table));
    agreed ??= new Set(repairable.flatMap(({ table }) => table.differences.map((one) => idOf(table, one))));
    const corrections: Corrections[] = [];
    for (const { table, pair } of repairable) {
      const differences = table.differences.filter((one) => agreed?.has(idOf(table, one)));
      corrections.push(...(await correctionsOf(source, pair, differences)));
    }
    if (!(await site.run(writeCorrections, { progress, corrections }))) continue;
    const count = (op: string) => corrections.reduce((sum, some) => sum + (some.op === op ? some.rows.length : 0), 0);
    const repaired = { written: count("upsert"), deleted: count("delete") };
    return { ...(await verify(options)), repaired, notRepaired };
  }
  throw refusal(
    "the stream kept committing while the rows were compared. Name fewer tables with --table, or stop the producer for a moment.",
  );
}

const idOf = ({ target }: TableResult, { kind, key }: Difference): string =>
  JSON.stringify([target, kind === "extra", key]);

const refusal = (why: string): TidegateError => new TidegateError(`Nothing was repaired: ${why}`);
