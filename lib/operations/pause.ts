import * as z from "zod";
import { existingTargets } from "../mapping/names.ts";
import { qualifiedName } from "../model/change.ts";
import { TidegateError, UsageError } from "../model/errors.ts";
import type { Fence } from "../model/token.ts";
import { withSeen } from "../pipeline/partitions/owners.ts";
import { laneFacts, setLaneFacts } from "../state/lane-facts.ts";
import { findRestore } from "../state/stream-checkpoint.ts";
import type { StoredState } from "../state/token.ts";
import { laneNamesOf } from "./lanes.ts";
import { defineOperation, type OperationContext } from "./operation.ts";

/** `files` says that the inbox can be listed, to find a table that the stream has not begun. */
const input = z.strictObject({ table: z.string().min(1).optional(), files: z.boolean().optional() });

/** The fence that stops a run in flight. That of a restored target stays, since moving it could hide that it is behind. */
const stoppingRuns = (state: StoredState, checkpointed: readonly Fence[]) =>
  findRestore(checkpointed, state) ? {} : { fence: { epoch: state.token.epoch, commit: state.token.commit + 1 } };

/**
 * Once a pause returns, no run commits. The checkpoint's flag is set first and cleared last: it is what keeps
 * wake-ups away from the database, and it holds even if the database cannot be reached.
 */
async function setPaused(context: OperationContext, paused: boolean): Promise<void> {
  const { stream, checkpoints } = context;
  if (paused) await checkpoints?.setPaused(stream, true);
  const checkpointed = await context.checkpointedFences();
  await (await context.store()).locked((state, change) =>
    change({ paused, ...(paused && !state.paused && stoppingRuns(state, checkpointed)) }),
  );
  if (!paused) await checkpoints?.setPaused(stream, false);
}

async function findLanes(context: OperationContext, table: string, mayList: boolean) {
  const state = await context.readState();
  let names = laneNamesOf(state);
  if (mayList && names.find(table).length === 0) names = laneNamesOf(state, (await context.listFiles()).files);
  const lanes = names.find(table);
  if (lanes.length > 0) return { names, lanes };
  const some = [...new Set(names.lanes.map((lane) => names.nameOf(lane)))];
  throw new UsageError(
    `Stream ${context.stream} has no lane for a table ${table}. Nothing was changed.\n` +
      (some.length > 0 ? `It has ${some.slice(0, 10).join(", ")}${some.length > 10 ? " and more" : ""}. ` : "") +
      (mayList ? "" : "For a table that it has not begun, add --path. ") +
      "For the whole stream, name no table.",
  );
}

/** Returns the table's lanes. */
async function setTablePaused(context: OperationContext, table: string, mayList: boolean, paused: boolean) {
  const { settings, checkpoints } = context;
  const checkpointed = await context.checkpointedFences();
  const { names, lanes } = await findLanes(context, table, mayList || checkpoints !== undefined);
  const catalog = await context.readCatalog();
  // With its table on record, a paused lane also holds back a lane of that table that is yet to come.
  const feeds = lanes.map((lane): [string, string[]] => {
    const source = names.sourceOf(lane);
    return [lane, source ? existingTargets(source, settings, catalog).map(qualifiedName) : []];
  });
  await (await context.store()).locked(async (state, change) => {
    const [were, tables] = [laneFacts("paused", state.facts), withSeen(state.facts, new Map(feeds))];
    const fed = lanes.map((lane) => [lane, tables.get(lane)] as const);
    const flags = lanes.map((lane) => [lane, paused || undefined] as const);
    const facts = { ...setLaneFacts("tables", fed), ...setLaneFacts("paused", flags) };
    await change({ facts, ...(paused && lanes.some((lane) => !were.has(lane)) && stoppingRuns(state, checkpointed)) });
  });
  return lanes;
}

export const pause = defineOperation({
  name: "pause",
  input,
  changes: true,
  async run(context, { table, files = false }) {
    const { stream, checkpoints } = context;
    if (table !== undefined) return { stream, paused: true, lanes: await setTablePaused(context, table, files, true) };
    try {
      await setPaused(context, true);
    } catch (error) {
      if (!(error instanceof TidegateError) || !(await checkpoints?.read(stream))?.paused) throw error;
      throw new TidegateError(
        `No new run of stream ${stream} will start, but one in flight could not be stopped.\n${error.message}`,
      );
    }
    return { stream, paused: true };
  },
});

/** A stream and its tables are paused apart, and resumed apart. */
export const resume = defineOperation({
  name: "resume",
  input,
  changes: true,
  async run(context, { table, files = false }) {
    if (table === undefined) await setPaused(context, false);
    else await setTablePaused(context, table, files, false);
    const state = await context.readState();
    const names = laneNamesOf(state);
    const halts = table === undefined ? state.halts : names.haltsOf(table);
    const pausedTables = [...new Set([...laneFacts("paused", state.facts).keys()].map((lane) => names.nameOf(lane)))];
    return { stream: context.stream, paused: state.paused, halted: halts.length > 0, pausedTables };
  },
});
