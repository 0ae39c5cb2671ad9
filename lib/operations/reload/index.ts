/** Empties tables and resets their lanes, in one transaction. The next run applies their files, like any others. */

import * as z from "zod";
import type { TargetCatalog, TargetTable } from "../../apply/facts.ts";
import { ENGINES } from "../../engines/index.ts";
import { qualifiedName } from "../../model/change.ts";
import { TidegateError, UsageError } from "../../model/errors.ts";
import { defineOperation, type OperationContext, type OutputOf } from "../operation.ts";
import { refuseIfRestored } from "../restore.ts";
import { selectFiles } from "./newest-load.ts";
import { planReset } from "./reset.ts";
import { findTableFiles } from "./table-files.ts";

const request = z.strictObject({
  tables: z.array(z.string()).min(1),
  changesFrom: z.string().optional(),
  withoutLoad: z.boolean().optional(),
  loadFinished: z.boolean().optional(),
});

export type TableReload = OutputOf<typeof previewReload>["tables"][number];

/** The tables that have a foreign key to this one, itself included. */
const childrenOf = (table: TargetTable, { tables }: TargetCatalog): TargetTable[] =>
  tables.filter(({ references }) => references.some(({ parent }) => parent === table.family));

async function plan(context: OperationContext, { tables, ...choices }: z.output<typeof request>) {
  const { stream, settings } = context;
  const [inbox, store] = [await context.inbox(), await context.store()];
  if (inbox.kind === "file") throw new UsageError("Give the stream's root, and not one of its files.");
  const { token, paused, updatedAt } = await store.read();
  if (updatedAt === undefined) {
    throw new UsageError(`Stream ${stream} has never run in this database. Check --stream, or run \`tidegate apply\`.`);
  }
  const catalog = await context.readCatalog();
  const { files } = await context.listFiles();
  const found = tables.map((table) => findTableFiles(table, { files, prefix: inbox.prefix, token, settings, catalog }));
  const inBucket = inbox.kind === "bucket";

  const reloads = [];
  for (const table of new Map(found.map((one) => [one.folder, one])).values()) {
    const [source, target] = [qualifiedName(table.source), table.target as TargetTable];
    const ledger = new Map((await store.ledger.inLanes(table.lanes)).map((entry) => [entry.file, entry]));
    const selection = selectFiles({ table: source, files: table.files, ledger, inBucket, ...choices });
    const { loads, changes, leftOut } = selection;
    const children = childrenOf(target, catalog);
    const replays = settings.constraints !== "replica" && changes.some(({ name }) => ledger.has(name));
    const summary = {
      source,
      target: qualifiedName(target),
      loadFiles: loads.length,
      loadedAt: loads[0] && new Date(loads[0].modifiedMs).toISOString(),
      /** The stream has already applied these very load files. */
      sameLoad: loads.length > 0 && loads.every(({ name, version }) => ledger.get(name)?.version === version),
      changeFiles: changes.length,
      firstChangeFile: changes[0]?.name,
      /** Change files that the load holds already. */
      olderChangeFiles: leftOut.filter(({ path }) => path.kind !== "load").length,
      olderLoadFiles: leftOut.flatMap(({ name, path }) => (path.kind === "load" ? name : [])),
      referredToBy: children.filter(({ id }) => id !== target.id).map(qualifiedName),
      /** Changes that were applied before are applied again, with foreign keys on, to a table that has or takes one. */
      replaysUnderForeignKeys: replays && children.length + target.references.length > 0,
    };
    reloads.push({ ...table, target, children, leftOut, summary });
  }
  return { paused, reloads, summaries: reloads.map(({ summary }) => summary) };
}

export const previewReload = defineOperation({
  name: "preview-reload",
  input: request,
  async run(context, input) {
    const { paused, summaries } = await plan(context, input);
    return { paused, tables: summaries };
  },
});

export const reload = defineOperation({
  name: "reload",
  /** `loadedAt` is what the preview gave for each table. */
  input: request.extend({ loadedAt: z.array(z.string().nullable()) }),
  changes: true,
  async run(context, { loadedAt, ...input }) {
    const { stream, settings } = context;
    // The reset does not depend on how far a run has got, so the slow listing can come before the lock.
    const { reloads, summaries } = await plan(context, input);
    const changed = summaries.find((table, at) => (table.loadedAt ?? null) !== loadedAt[at]);
    if (changed) throw new TidegateError(`Another load of ${changed.source} has just landed. Run the command again.`);
    const [checkpointed, database] = [await context.checkpointedFences(), await context.database()];
    const { emptyTable } = await ENGINES[database.engine].reload();
    const store = await context.store();
    return await store.locked(async (state, change) => {
      refuseIfRestored(state, checkpointed);
      const inOrder = reloads.toSorted((one, other) => one.children.length - other.children.length);
      for (const { target, children } of inOrder) await emptyTable(database, target, children);
      const { reset, isReloaded } = planReset(state, reloads, settings.startAt);
      await change(reset);
      // Replaying one of these would write an older value over the new load.
      await store.rejects.removeFrom(isReloaded);
      return { stream, epoch: reset.fence.epoch, paused: state.paused, tables: summaries };
    });
  },
});
