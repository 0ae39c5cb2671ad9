/** Applies a reject. It is marked as replayed in the commit that writes its rows, so that happens once only. */

import * as z from "zod";
import type { Totals } from "../../apply/target.ts";
import { Mapper } from "../../mapping/mapper.ts";
import { qualifiedName } from "../../model/change.ts";
import { Fenced, Halt, TidegateError } from "../../model/errors.ts";
import type { RejectSummary } from "../../state/rejects.ts";
import { defineOperation, type OperationContext, type OutputOf } from "../operation.ts";
import { beginOutsideRun } from "../outside-run.ts";
import { refuseIfRestored } from "../restore.ts";
import { keptChanges } from "./replay-changes.ts";

const MOST_ATTEMPTS = 10;

export type Replayed = OutputOf<typeof replayReject>;

export const replayReject = defineOperation({
  name: "replay-reject",
  input: z.strictObject({ id: z.string() }),
  changes: true,
  /** `replayed` is false if it had been replayed before. */
  async run(context, { id }) {
    const { stream } = context;
    const [database, { rejects }] = [await context.database(), await context.store()];
    for (let attempt = 1; ; attempt++) {
      const reject = await rejects.get(id);
      if (reject.replayed) return { stream, id, replayed: false, rows: 0, filtered: 0 };
      if (!reject.replayable) throw unreplayable(reject);
      try {
        return await replay(context, id, attempt > 1);
      } catch (error) {
        await database.query("ROLLBACK").catch(() => undefined);
        if (error instanceof Halt) throw new TidegateError(`Reject ${id} was not replayed. ${error.message}`);
        if (!(error instanceof Fenced) || attempt === MOST_ATTEMPTS) throw error;
      }
    }
  },
});

function unreplayable({ id, rows, file }: RejectSummary): TidegateError {
  const why = rows === 0 ? "it stands for a skipped file" : "one of its values could not be read when it was kept";
  return new TidegateError(
    `Reject ${id} cannot be replayed: ${why}.\n\`tidegate rewind ${file}\` reads it again. ` +
      `If you send its changes in a new file instead, or can do without them, run \`tidegate rejects dismiss ${id}\`.`,
  );
}

/** A busy stream would move the token before every attempt, so each after the first fences its runner. */
async function replay(context: OperationContext, id: string, fencesRunner: boolean) {
  const { stream, settings } = context;
  const [database, store] = [await context.database(), await context.store()];
  const checkpointed = await context.checkpointedFences();
  const catalog = await context.readCatalog();
  const writer = await database.writer(stream, catalog, { ...settings, rowByRow: () => {} });
  const stored = await store.locked(async (state, change) => {
    refuseIfRestored(state, checkpointed);
    if (!fencesRunner) return state;
    const token = { ...state.token, commit: state.token.commit + 1 };
    await change({ fence: token });
    return { ...state, token };
  });

  // The reject is read only once this has the stream's lock.
  const { transaction, commit } = await beginOutsideRun(writer, stored.token);
  const mapper = new Mapper(settings, catalog, () => {}, stored, stream);
  const totals = new Map<string, Totals>();
  for await (const { changes, last } of keptChanges(store.rejects, id)) {
    const rows = changes.flatMap(({ change, file }) => {
      const row = mapper.map(change, file);
      const table = qualifiedName(change.layout.table);
      const moved = totals.get(table) ?? { applied: 0, filtered: 0, repeated: 0, rejected: 0 };
      totals.set(table, moved);
      // The change was counted as read when it was rejected.
      moved.rejected--;
      moved[row === undefined ? "filtered" : "applied"]++;
      return row ?? [];
    });
    const [failure] = (await transaction.applyChunk(writer.stage([rows]), last)).failures;
    if (failure) throw failure.halt;
  }
  await store.rejects.markReplayed("id", [id]);
  await commit(totals);
  // A commit clears the stored halt, and this one has not got past it.
  if (stored.ownHalt !== undefined) await store.saveHalt(stored.ownHalt);
  const sum = (name: keyof Totals) => [...totals.values()].reduce((count, table) => count + table[name], 0);
  return { stream, id, replayed: totals.size > 0, rows: sum("applied"), filtered: sum("filtered") };
}
