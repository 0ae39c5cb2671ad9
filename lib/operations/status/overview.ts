/** Where a stream stands: on a stack by its checkpoint, which leaves the cluster asleep, and elsewhere by the target. */
import { tiesOf } from "../../apply/tables/ties.ts";
import type { Facts } from "../../apply/target.ts";
import type { HaltDetails } from "../../model/errors.ts";
import type { Waiting } from "../../model/events.ts";
import type { Fence } from "../../model/token.ts";
import { heldBy } from "../../pipeline/partitions/graph.ts";
import { type CheckpointStore, FIRST_CHECKPOINT } from "../../state/checkpoint.ts";
import { laneFacts } from "../../state/lane-facts.ts";
import { readStream } from "../../state/stream-checkpoint.ts";
import type { OperationContext } from "../operation.ts";
import { isAnswer } from "../skip/answers.ts";
import { type Backlog, backlogAhead, backlogByLedger, lagOf } from "./backlog.ts";

export interface Overview {
  readonly paused: boolean;
  readonly pausedLanes: readonly string[];
  readonly halts: readonly HaltDetails[];
  /** Why a stack's last run failed, unless one has ended well since. */
  readonly lastError?: { readonly message: string; readonly at: string } | undefined;
  /** Its commit number is the sum of the partitions'. */
  readonly token: Fence;
  readonly lanes: readonly { readonly lane: string; readonly file: string; readonly line: number }[];
  /** Files not wholly applied. Unknown without the files. */
  readonly backlogFiles: number | undefined;
  /** The age of the oldest of them, or 0. */
  readonly lagMs: number | undefined;
  readonly waiting: readonly Waiting[];
  /** A run is owed, or is under way. */
  readonly runDue: boolean;
  /** On a stack its last commit, and elsewhere its last commit, halt or operation. */
  readonly updatedAt: string | undefined;
}

export type Found = Overview & { readonly backlog: Backlog | undefined; readonly facts?: Facts | undefined };

export async function fromCheckpoint(context: OperationContext, checkpoints: CheckpointStore): Promise<Found> {
  const { checkpoint = FIRST_CHECKPOINT, halts, paused, runRequests } = await readStream(checkpoints, context.stream);
  const { token, failure, outcome, committedMs, dueMs = Infinity } = checkpoint;
  const lanes = Object.entries(checkpoint.lanes).flatMap(([lane, { file, line = 0 }]) =>
    file ? [{ lane, file, line }] : [],
  );
  // The checkpoint's own count is the last run's, which says nothing if runs are failing.
  const backlog = await backlogAhead(context, new Map(lanes.map((cursor) => [cursor.lane, cursor])), halts);
  const nowMs = context.clock.now();
  const inFiles = checkpoint.waiting.filter(({ reason }) => !["gap", "stragglers", "paused"].includes(reason));
  return {
    paused: (paused ?? context.settings.paused) || (outcome === "paused" && runRequests === checkpoint.servedRequests),
    pausedLanes: Object.entries(checkpoint.lanes).flatMap(([lane, { paused }]) => (paused ? lane : [])),
    lastError: failure && { message: failure.message, at: new Date(failure.atMs).toISOString() },
    halts,
    token,
    lanes,
    backlog,
    backlogFiles: Math.max(backlog.files.length, checkpoint.backlogFiles + checkpoint.heldFiles),
    lagMs: lagOf([...backlog.files, { modifiedMs: checkpoint.backlogSinceMs ?? nowMs }], nowMs),
    waiting: [...inFiles, ...backlog.waiting],
    runDue: dueMs <= nowMs || runRequests !== checkpoint.servedRequests,
    updatedAt: committedMs === undefined ? undefined : new Date(committedMs).toISOString(),
  };
}

export async function fromTarget(context: OperationContext, withFiles: boolean): Promise<Found> {
  const state = await context.readState();
  const { token, partitions, paused, halts, directives, facts, updatedAt } = state;
  const backlog = withFiles ? await backlogByLedger(context, state) : undefined;
  const pausedLanes = [...laneFacts("paused", facts).keys()];
  const stopped = [...halts.flatMap(({ lane }) => lane ?? []), ...pausedLanes];
  const behind = await waitsBehind(stopped, context, facts);
  const withFilesWaiting = backlog && new Set(backlog.files.map(({ path }) => path.lane));
  return {
    ...{ paused, pausedLanes, halts, backlog, facts, updatedAt },
    token: { epoch: token.epoch, commit: partitions.reduce((sum, { commit }) => sum + commit, token.commit) },
    lanes: [...token.lanes].map(([lane, { file, line }]) => ({ lane, file, line })),
    backlogFiles: backlog?.files.length,
    lagMs: backlog && lagOf(backlog.files, context.clock.now()),
    waiting: [...behind.filter(({ lane }) => withFilesWaiting?.has(lane) ?? true), ...(backlog?.waiting ?? [])],
    runDue: directives.some(isAnswer),
  };
}

async function waitsBehind(stopped: readonly string[], { readCatalog, settings }: OperationContext, facts?: Facts) {
  if (stopped.length === 0) return [];
  const ties = tiesOf(await readCatalog(), settings.constraints);
  return [...heldBy(stopped, laneFacts("tables", facts), ties)]
    .filter(([lane]) => !stopped.includes(lane))
    .map(([lane, cause]): Waiting => {
      return { lane, reason: "other-lane", message: `Lane "${lane}" depends on the tables of lane "${cause}".` };
    });
}
