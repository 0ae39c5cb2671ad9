import * as z from "zod";
import { lateLane } from "../../inbox/names.ts";
import { TidegateError, UsageError } from "../../model/errors.ts";
import type { Cursor, Fence } from "../../model/token.ts";
import { findRestore } from "../../state/stream-checkpoint.ts";
import type { StoredState } from "../../state/token.ts";
import { laneNamesOf } from "../lanes.ts";
import { defineOperation, type OperationContext, type OutputOf } from "../operation.ts";
import { rewindFor } from "../skip/answers.ts";
import { planLanes } from "./plan.ts";

export type Rewind = OutputOf<typeof previewRewind>;

const files = z.array(z.string().min(1));

/** With no file: to the target's own token if it was restored, or else to the files that the stream is halted at. */
export const previewRewind = defineOperation({
  name: "preview-rewind",
  input: z.strictObject({ files }),
  async run(context, input) {
    const checkpointed = await context.checkpointedFences();
    const state = await context.readState();
    const halting = findRestore(checkpointed, state) ? [] : state.halts.flatMap((halt) => rewindFor(halt) ?? []);
    const names = input.files.length === 0 ? halting : input.files.flatMap((name) => filesMeantBy(name, state));
    return (await plan(context, names, state, checkpointed)).summary;
  },
});

/** A table stands for the late or changed file that halts it. */
function filesMeantBy(name: string, state: StoredState): string[] {
  const names = laneNamesOf(state);
  const [lane] = names.find(name);
  if (lane === undefined) return [name];
  const halting = names.haltsOf(name).flatMap((halt) => rewindFor(halt) ?? []);
  if (halting.length > 0) return halting;
  const reached = state.token.lanes.get(lane)?.file;
  throw new UsageError(
    `No late or changed file halts ${name}. Name the file to go back to${reached ? `: it has reached ${reached}` : ""}.`,
  );
}

export const rewind = defineOperation({
  name: "rewind",
  /** `epoch` is the one to leave, so that a request sent twice rewinds once. */
  input: z.strictObject({ files, epoch: z.int().min(0) }),
  changes: true,
  async run(context, input) {
    const { stream } = context;
    const checkpointed = await context.checkpointedFences();
    const store = await context.store();
    return await store.locked(async (state, change) => {
      if (state.token.epoch !== input.epoch) throw inAnotherEpoch(stream, state.token.epoch, input.epoch);
      const { summary, lanes } = await plan(context, input.files, state, checkpointed);
      const again = new Set(lanes.flatMap((lane) => lane.files));
      const cursors = new Map<string, Cursor | undefined>(lanes.map(({ lane, cursor }) => [lane, cursor]));
      for (const file of again) cursors.set(lateLane(file), undefined);
      const names = laneNamesOf(state);
      await change({
        fence: { epoch: summary.epoch, commit: state.token.commit },
        directives: state.directives.filter(({ file }) => !again.has(file)),
        endsHalt(halt) {
          const lane = names.laneOf(halt);
          return lane === undefined || cursors.has(lane) || summary.restoredFrom !== undefined;
        },
        rule: lanes.length > 0 ? null : undefined,
        cursors,
        forgetFiles: [...again],
      });
      // Reading the files again is their rejects' replay. A second one could apply them twice.
      await store.rejects.markReplayed("file", [...again]);
      return summary;
    });
  },
});

const inAnotherEpoch = (stream: string, is: number, expected: number): TidegateError =>
  new TidegateError(
    `Stream ${stream} has been rewound or reloaded since: it is in epoch ${is}, not ${expected}. Nothing was changed.\n` +
      "To rewind it again, run this without --epoch.",
  );

async function plan(context: OperationContext, names: string[], state: StoredState, checkpointed: readonly Fence[]) {
  const { stream } = context;
  const { token } = state;
  const restoredFrom = findRestore(checkpointed, state)?.checkpoint;
  if (names.length === 0 && restoredFrom === undefined) {
    throw new UsageError(
      `Stream ${stream} was not restored, and no late or changed file halts it. Name a file to go back to.`,
    );
  }
  const lanes = names.length === 0 ? [] : await planLanes(context, names, state);
  const summary = {
    stream,
    /** The target's token before the rewind. */
    from: { epoch: token.epoch, commit: token.commit },
    /** The checkpoint's token, if the target is behind it. */
    restoredFrom,
    epoch: (restoredFrom ?? token).epoch + 1,
    lanes: lanes.map(({ lane, cursor, files }) => ({ lane, file: cursor.file, files: files.length })),
  };
  return { summary, lanes };
}
