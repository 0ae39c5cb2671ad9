/**
 * The target's half of a repair. A row that was read from the source is written only if the stream has committed
 * nothing since before it was read. So it never replaces a newer row, and later changes go on from it.
 */

import * as z from "zod";
import type { StreamWriter, TargetTransaction } from "../../../apply/target.ts";
import { Mapper } from "../../../mapping/mapper.ts";
import type { Change } from "../../../model/change.ts";
import { Fenced, Halt, TidegateError } from "../../../model/errors.ts";
import type { Row } from "../../../model/row.ts";
import type { StoredState } from "../../../state/token.ts";
import { findBlockers } from "../../cutover/blockers.ts";
import { defineOperation, type OperationContext } from "../../operation.ts";
import { beginOutsideRun } from "../../outside-run.ts";
import type { Corrections } from "./changes.ts";

const progressOf = ({ token, partitions }: StoredState): string =>
  [token.epoch, token.commit, ...partitions.map(({ commit }) => commit)].join();

export const readProgress = defineOperation({
  name: "repair-progress",
  input: z.strictObject({ readsFiles: z.boolean() }),
  async run(context, { readsFiles }) {
    const progress = progressOf(await context.readState());
    const blockers = readsFiles ? (await findBlockers.run(context, {})).blockers : [];
    return { progress, backlog: blockers.filter(({ kind }) => kind !== "rejects").map(({ message }) => message) };
  },
});

export const writeCorrections = defineOperation({
  name: "repair",
  input: z.strictObject({ progress: z.string(), corrections: z.array(z.custom<Corrections>()) }),
  changes: true,
  /** False if the stream has moved, in which case nothing was written. */
  async run(context, { progress, corrections }): Promise<boolean> {
    try {
      await write(context, progress, corrections);
      return true;
    } catch (error) {
      await (await context.database()).query("ROLLBACK").catch(() => undefined);
      if (error instanceof Fenced) return false;
      if (!(error instanceof Halt)) throw error;
      throw new TidegateError(
        `Nothing was repaired: ${error.details.cause}. Correct that in the target, and run this again.`,
      );
    }
  },
});

async function write(context: OperationContext, progress: string, corrections: readonly Corrections[]): Promise<void> {
  const { stream, settings } = context;
  const [database, store] = [await context.database(), await context.store()];
  const state = await store.claim();
  const catalog = await context.readCatalog();
  const policy = { ...settings, onConflict: "converge", cascades: "not-in-files", rowByRow: () => {} } as const;
  const writer = await database.writer(stream, catalog, policy);
  // A database formats its numbers in one way, whatever the files do.
  const values = { ...settings.values, decimalSeparator: ".", thousandsSeparator: undefined } as const;
  const mapper = new Mapper({ ...settings, values }, catalog, () => {}, state, stream);
  const [upserts = [], deletes = []] = ["upsert", "delete"].map((op) =>
    corrections.filter((some) => some.op === op).flatMap((some) => rowsOf(some, mapper)),
  );

  const { transaction, commit } = await beginOutsideRun(writer, state.token);
  if (progressOf(await store.lockAndRead()) !== progress) throw new Fenced("the stream has moved");
  await applyInAnyOrder([...upserts, ...deletes], writer, transaction);
  // A delete may have taken one of them along: by a cascade, or by a key that differs only in case.
  if (deletes.length > 0) await applyInAnyOrder(upserts, writer, transaction);
  await commit();
}

function rowsOf({ op, table, columns, rows }: Corrections, mapper: Mapper): Row[] {
  const layout = { table, columns };
  const unused = { oldLayout: undefined, oldCells: undefined, tx: undefined, time: undefined, record: "", end: 0 };
  return rows.flatMap((texts, index) => {
    const cells = texts.map((text, at) =>
      text !== null && columns[at]?.type.kind === "binary" ? Buffer.from(text, "hex") : text,
    );
    const change: Change = { kind: "change", op, layout, cells, line: index + 1, ...unused };
    return mapper.map(change, "repair") ?? [];
  });
}

/** A row that a foreign key or a unique index refuses is tried again after the others, for as long as that helps. */
async function applyInAnyOrder(rows: readonly Row[], writer: StreamWriter, transaction: TargetTransaction) {
  for (let left = rows; left.length > 0; ) {
    const { failures } = await transaction.apply(writer.stage(left.map((row) => [row])), () => true);
    if (failures.length === left.length) throw failures[0]?.halt;
    const refused = new Set(failures.map((failure) => failure.transaction));
    left = left.filter((_, at) => refused.has(at)).reverse();
  }
}
