import * as z from "zod";
import { isLoad } from "../../inbox/loads.ts";
import { TidegateError } from "../../model/errors.ts";
import type { StreamStore } from "../../state/store.ts";
import { LaneNames } from "../lanes.ts";
import { defineOperation, type OperationContext, type OutputOf } from "../operation.ts";
import { isAnswer } from "../skip/answers.ts";
import type { Backlog } from "./backlog.ts";
import { type Applied, atRest, loadProgress, readApplied } from "./load.ts";
import { fromCheckpoint, fromTarget, type Overview } from "./overview.ts";
import { tableStatuses } from "./tables.ts";

/** A cluster that has committed within this time has not paused. */
const AWAKE_MS = 120_000;

export type StreamStatus = OutputOf<typeof status>;

export const status = defineOperation({
  name: "status",
  /** `files` says that the inbox can be listed, as a stack's always can. */
  input: z.strictObject({ tables: z.boolean().default(false), files: z.boolean().default(false) }),
  async run(context, { tables, files }) {
    const { stream, checkpoints, clock } = context;
    const found = checkpoints ? await fromCheckpoint(context, checkpoints) : await fromTarget(context, files);
    const { backlog, facts, ...overview } = found;
    const details = tables || !checkpoints ? await detailsOf(await context.store(), tables) : undefined;

    const cursors = new Map(overview.lanes.map((cursor) => [cursor.lane, cursor]));
    const names = new LaneNames({ cursors, halts: overview.halts, facts, files: backlog?.files ?? [] });
    const halts = overview.halts.map((halt) => {
      const lane = names.laneOf(halt);
      // `of` is the table, as in `byTable`.
      return { ...halt, of: lane && names.nameOf(lane) };
    });
    const applied = backlog?.files.some(isLoad) ? await appliedOf(context, backlog, overview) : undefined;
    const nowMs = clock.now();
    const byTable = tableStatuses(found, names, applied ?? new Map(), nowMs);
    const load = backlog && applied && loadProgress(backlog.loads, applied, nowMs);
    const isLoading = !overview.paused && byTable.some(({ state }) => state === "loading");
    return {
      ...{ stream, state: conditionOf(overview), ...overview, halt: overview.halts[0], halts, ...details, byTable },
      /** While there are load files to apply. */
      load: isLoading ? load : load && atRest(load),
    };
  },
});

/** `ready` is neither paused nor halted, with its files unknown. */
function conditionOf({ paused, lastError, halts, pausedLanes, waiting, backlogFiles, runDue }: Overview) {
  if (paused) return "paused";
  if (lastError) return "failing";
  if (halts.length > 0) return "halted";
  if (waiting.length + pausedLanes.length > 0) return "waiting";
  if (backlogFiles === undefined) return "ready";
  return backlogFiles > 0 || runDue ? "behind" : "caught-up";
}

/** Only the ledger has the times that give a rate, so it is read if that wakes no cluster. */
async function appliedOf(context: OperationContext, { files, loads }: Backlog, overview: Overview): Promise<Applied> {
  const isAwake = !overview.lastError && context.clock.now() - Date.parse(overview.updatedAt ?? "") < AWAKE_MS;
  try {
    if (isAwake || !context.checkpoints) return await readApplied(await context.store(), loads);
  } catch (error) {
    if (!(error instanceof TidegateError)) throw error;
  }
  const unapplied = new Set(files);
  return new Map(loads.map((file) => [file.name, { bytes: unapplied.has(file) ? 0 : file.size }]));
}

/** What only the target knows. On a stack it is left out without `--tables`, since it wakes the cluster. */
async function detailsOf(store: StreamStore, withTables: boolean) {
  return {
    rejects: await store.rejects.countOpen(),
    directives: (await store.read()).directives.filter(isAnswer),
    tables: withTables ? await store.totals() : undefined,
  };
}
