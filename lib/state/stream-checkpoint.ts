/** A stream's checkpoint over all its partitions. */
import type { HaltDetails } from "../model/errors.ts";
import { type Fence, isAhead } from "../model/token.ts";
import { type Checkpoint, type CheckpointStore, FIRST_CHECKPOINT, ownHalt, type StreamRecord } from "./checkpoint.ts";

export interface StreamCheckpoint extends StreamRecord {
  /** Those of its partitions and its lanes. */
  readonly halts: readonly HaltDetails[];
  /** The token of each partition that it has ever had. The merged token is only for show: its commit is their sum. */
  readonly fences: readonly Fence[];
}

export async function readStream(store: CheckpointStore, stream: string): Promise<StreamCheckpoint> {
  const record = await store.read(stream);
  const { parallel = 1 } = record;
  const read = async (partition: number) => (await store.read(stream, `${partition}`)).checkpoint;
  const partitions = await Promise.all(Array.from({ length: parallel }, (_, at) => read(at + 1)));
  // A stream that has never been partitioned has no `parallel`.
  while (record.parallel !== undefined && partitions.at(-1)) partitions.push(await read(partitions.length + 1));

  const current = parallel === 1 ? [record.checkpoint] : partitions.slice(0, parallel);
  const checkpoints = current.map((each) => each ?? FIRST_CHECKPOINT);
  return {
    ...record,
    checkpoint: parallel === 1 ? record.checkpoint : merge(checkpoints),
    halts: checkpoints.flatMap(haltsOf),
    fences: [record.checkpoint, ...partitions].flatMap((each) => each?.token ?? []),
  };
}

export const haltsOf = (checkpoint: Checkpoint): HaltDetails[] =>
  [ownHalt(checkpoint), ...Object.values(checkpoint.lanes).map(({ halt }) => halt)].filter(
    (halt) => halt !== undefined,
  );

/** A fence at which the target is behind its checkpoint. Read the checkpoint first, and only a restore can cause that. */
export function findRestore(
  fences: readonly Fence[],
  { token, partitions }: { token: Fence; partitions: readonly { name: string; commit: number }[] },
): { target: Fence; checkpoint: Fence } | undefined {
  const pairs = fences.map((checkpoint) => {
    const { partition } = checkpoint;
    const { commit = 0 } = partition === undefined ? token : (partitions.find(({ name }) => name === partition) ?? {});
    return { target: { epoch: token.epoch, commit, partition }, checkpoint };
  });
  // The latest epoch goes first, since a rewind must get past it.
  const behind = pairs.filter(({ target, checkpoint }) => isAhead(checkpoint, target));
  return behind.sort((one, other) => other.checkpoint.epoch - one.checkpoint.epoch)[0];
}

function merge(all: readonly Checkpoint[]): Checkpoint {
  const present = <T>(of: (each: Checkpoint) => T | undefined) => all.map(of).filter((value) => value !== undefined);
  const ascending = (of: (each: Checkpoint) => number | undefined) => present(of).sort((one, other) => one - other);
  const sum = (of: (each: Checkpoint) => number) => all.reduce((total, each) => total + of(each), 0);
  const outcomes = present(({ outcome }) => outcome);
  return {
    ...FIRST_CHECKPOINT,
    token: { epoch: Math.max(...all.map(({ token }) => token.epoch)), commit: sum(({ token }) => token.commit) },
    lanes: Object.fromEntries(all.flatMap(({ lanes }) => Object.entries(lanes).filter(([, lane]) => !lane.foreign))),
    outcome: outcomes.find((outcome) => outcome !== "caught-up") ?? outcomes[0],
    halt: present(({ halt }) => halt)[0],
    failure: present(({ failure }) => failure).sort((one, other) => one.sinceMs - other.sinceMs)[0],
    waiting: all.flatMap(({ waiting }) => waiting).sort((one, other) => one.sinceMs - other.sinceMs),
    backlogFiles: sum(({ backlogFiles }) => backlogFiles),
    backlogSinceMs: ascending(({ backlogSinceMs }) => backlogSinceMs)[0],
    heldFiles: sum(({ heldFiles }) => heldFiles),
    lagMs: ascending(({ lagMs }) => lagMs).at(-1),
    committedMs: ascending(({ committedMs }) => committedMs).at(-1),
    dueMs: ascending(({ dueMs }) => dueMs)[0],
    servedRequests: Math.min(...all.map(({ servedRequests }) => servedRequests)),
  };
}
