import * as z from "zod";
import { SqlError } from "../../apply/session.ts";
import { ENGINES } from "../../engines/index.ts";
import type { CounterState, TargetCounter } from "../../engines/parts/cutover.ts";
import { findByName } from "../../mapping/names.ts";
import { defineOperation, type OperationContext } from "../operation.ts";
import { type BrokenKey, findOrphans, readForeignKeys } from "./foreign-keys.ts";

/** After this long no further key is begun, so that the last has most of an invocation to itself. */
const TURN_MS = 2 * 60_000;

export type Counter = Omit<TargetCounter, "advance"> & CounterState;

/** All that the stream may write to, since a table restored from a snapshot may never have had a change. */
async function tablesInReach({ readCatalog, settings: { schemas } }: OperationContext) {
  const catalog = await readCatalog();
  const allowed = schemas?.map((schema) => findByName(catalog.schemas, schema, String));
  return catalog.tables.filter(({ schema }) => allowed?.includes(schema) ?? true);
}

export const advance = defineOperation({
  name: "cutover-counters",
  input: z.strictObject({ dryRun: z.boolean() }),
  changes: true,
  async run(context, { dryRun }) {
    const database = await context.database();
    const { findCounters } = await ENGINES[database.engine].cutover();
    const counters: Counter[] = [];
    for (const { advance, ...counter } of await findCounters(database, await tablesInReach(context))) {
      const state = await advance(dryRun).catch((error): CounterState => {
        if (error instanceof SqlError) return { outcome: "failed", problem: error.message };
        throw error;
      });
      counters.push({ ...counter, ...state });
    }
    return counters;
  },
});

export const validate = defineOperation({
  name: "cutover-foreign-keys",
  input: z.strictObject({ from: z.int().min(0) }),
  async run(context, { from }) {
    const untilMs = context.clock.now() + TURN_MS;
    const database = await context.database();
    const keys = await readForeignKeys(database, await tablesInReach(context));
    const broken: BrokenKey[] = [];
    let checked = from;
    for (const key of keys.slice(from)) {
      const found = await findOrphans(database, key);
      if (found) broken.push(found);
      checked++;
      if (context.clock.now() > untilMs) break;
    }
    return { broken, checked, total: keys.length };
  },
});
