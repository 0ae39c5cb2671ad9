/** An operation is the work of an operator's command. The same code runs on a laptop and in the admin function. */
import type * as z from "zod";
import type { TargetCatalog } from "../apply/facts.ts";
import type { StreamSettings } from "../config/stream.ts";
import type { Database } from "../engines/database.ts";
import type { ListableInbox } from "../inbox/inbox.ts";
import { EVERYTHING, listSettled } from "../inbox/listing.ts";
import type { Clock } from "../model/clock.ts";
import type { CheckpointStore } from "../state/checkpoint.ts";
import { readStream } from "../state/stream-checkpoint.ts";

export interface Surroundings {
  readonly stream: string;
  readonly settings: StreamSettings;
  readonly clock: Clock;
  /** Only on a stack. */
  readonly checkpoints?: CheckpointStore | undefined;
  /** Away from a stack, a `UsageError` if the command was given no path. */
  inbox(): Promise<ListableInbox>;
  /** Connects when first asked, which wakes a paused cluster. */
  database(): Promise<Database>;
}

export type OperationContext = ReturnType<typeof contextOf>;

export function contextOf(around: Surroundings) {
  const { stream, settings, clock, checkpoints, inbox, database } = around;
  const store = async () => (await database()).state.stream(stream);
  return {
    ...around,
    /** What the database keeps of the stream. */
    store,
    readState: async () => (await store()).read(),
    readCatalog: async () => (await (await database()).readCatalog(settings.schemas)) as TargetCatalog,
    /** The files as they are now, with no wait for stragglers. */
    listFiles: async (scope = EVERYTHING) => listSettled(await inbox(), settings, scope, clock, -1),
    /** Read them before the target's own, which they then cannot be ahead of unless the target was restored. */
    checkpointedFences: async () => (checkpoints ? (await readStream(checkpoints, stream)).fences : []),
  };
}

export interface Operation<Input = unknown, Output = unknown> {
  /** Names it to the admin function, which may be of another release. */
  readonly name: string;
  readonly input: z.ZodType;
  /** It changes the stream. On a stack that is logged, and the next wake-up runs even if no file is new. */
  readonly changes?: boolean;
  /** Input and output travel as JSON. It must be safe beside a running stream, and to repeat after a lost reply. */
  run(context: OperationContext, input: Input): Promise<Output>;
}

export type OutputOf<Some extends Operation> = Awaited<ReturnType<Some["run"]>>;

export function defineOperation<Schema extends z.ZodType, Output>(
  operation: Operation<z.output<Schema>, Output> & { readonly input: Schema },
): Operation<z.input<Schema>, Output> {
  return operation as Operation<z.input<Schema>, Output>;
}
