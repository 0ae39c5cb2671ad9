/** Applies a reject. It is marked as replayed in the commit that writes its rows, so that happens once only. */

import * as z from "zod";
import type { StreamWriter, TargetTransaction, Totals } from "../../apply/target.ts";
import { Mapper } from "../../mapping/mapper.ts";
import { qualifiedName } from "../../model/change.ts";
import { Fenced, Halt, TidegateError } from "../../model/errors.ts";
import type { RejectSummary } from "../../state/rejects.ts";
import { defineOperation, type OperationContext } from "../operation.ts";
import { checkpointedFences, refuseIfRestored } from "../restore.ts";
import { keptChanges } from "./replay-changes.ts";

const MOST_ATTEMPTS = 10;

export interface Replayed {
  readonly stream: string;
  readonly id: string;
  /** False if it had been replayed before. */
  readonly replayed: boolean;
  readonly rows: number;
  readonly filtered: number;
}

export const replayReject = defineOperation({
  name: "replay-reject",
  input: z.strictObject({ id: z.string() }),
  changes: true,
  async run(context, { id }): Promise<Replayed> {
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
async function replay(context: OperationContext, id: string, fencesRunner: boolean): Promise<Replayed> {
  const { stream, settings } = context;
  const [database, store] = [await context.database(), await context.store()];
  const checkpointed = await checkpointedFences(context);
  const catalog = await database.readCatalog(settings.schemas);
  const writer = await database.writer(stream, catalog, { ...settings, rowByRow: () => {} });
  const stored = await store.locked(async (state, change) => {
    refuseIfRestored(state, checkpointed);
    if (!fencesRunner) return state;
    const token = { ...state.token, commit: state.token.commit + 1 };
    await change({ fence: token });
    return { ...state, token };
  });

  const { token, ownHalt } = stored;
  const transaction = writer.begin(token);
  // Keeping nothing opens the transaction, which takes the stream's lock before the reject is read.
  await transaction.keepRejects([]);
  const mapper = new Mapper(settings, catalog, () => {}, stored, stream);
  const totals = await applyKept(keptChanges(store.rejects, id), mapper, writer, transaction);
  await store.rejects.markReplayed("id", [id]);
  await transaction.commit({
    cursors: new Map(),
    rule: token.rule,
    ledger: [],
    pruned: [],
    totals,
    spentDirectives: [],
  });
  // A commit clears the stored halt, and this one has not got past it.
  if (ownHalt !== undefined) await store.saveHalt(ownHalt);
  const sum = (name: keyof Totals) => [...totals.values()].reduce((count, table) => count + table[name], 0);
  return { stream, id, replayed: totals.size > 0, rows: sum("applied"), filtered: sum("filtered") };
}

/** Returns what moves in each table's totals: the changes were read once, so they leave `rejected`. */
async function applyKept(
  pages: ReturnType<typeof keptChanges>,
  mapper: Mapper,
  writer: StreamWriter,
  transaction: TargetTransaction,
): Promise<Map<string, Totals>> {
  const totals = new Map<string, Totals>();
  for await (const { changes, last } of pages) {
    const rows = changes.flatMap(({ change, file }) => {
      const row = mapper.map(change, file);
      const table = qualifiedName(change.layout.table);
      const moved = totals.get(table) ?? { applied: 0, filtered: 0, repeated: 0, rejected: 0 };
      totals.set(table, moved);
      moved.rejected--;
      moved[row === undefined ? "filtered" : "applied"]++;
      return row ?? [];
    });
    const [failure] = (await transaction.applyChunk(writer.stage([rows]), last)).failures;
    if (failure) throw failure.halt;
  }
  return totals;
}
