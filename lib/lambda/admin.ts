/** The admin function's work: it runs one operation inside the VPC. */
import type { Clock } from "../model/clock.ts";
import { TidegateError, UsageError } from "../model/errors.ts";
import { OPERATIONS } from "../operations/operations.ts";
import { lazyConnection, perform } from "../operations/perform.ts";
import { type AdminReply, type AdminRequest, LIST_STREAMS, refusalOf } from "../operations/remote/protocol.ts";
import { noSuchStream } from "../operations/site.ts";
import type { PipelineContext } from "./context.ts";

/** Lambda's limit is 6 MiB. */
const MOST_REPLY_BYTES = 6_000_000;

export interface AdminSurroundings extends Pick<PipelineContext, "streams"> {
  readonly clock: Clock;
  /** Told of each request that changed a stream. */
  onChange(request: AdminRequest): void;
}

export async function answer(request: AdminRequest, around: AdminSurroundings): Promise<AdminReply> {
  try {
    const output = (await dispatch(request, around)) ?? null;
    if (Buffer.byteLength(JSON.stringify(output)) <= MOST_REPLY_BYTES) return { output };
    throw new TidegateError(`${request.operation} ran, but its answer is over Lambda's limit of 6 MB. Ask for less.`);
  } catch (error) {
    if (error instanceof TidegateError) return { error: refusalOf(error) };
    throw error;
  }
}

async function dispatch(request: AdminRequest, { streams, clock, onChange }: AdminSurroundings): Promise<unknown> {
  if (request.operation === LIST_STREAMS) return [...streams.keys()];
  const operation = OPERATIONS.find(({ name }) => name === request.operation);
  if (!operation) {
    const name = JSON.stringify(request.operation);
    throw new UsageError(`The stack's release of Tidegate has no operation ${name}. Deploy this release first.`);
  }
  const context = streams.get(request.stream ?? "");
  if (!context) throw noSuchStream(request.stream, [...streams.keys()]);
  const { database, close } = lazyConnection(context.connect);
  const around = { ...context, clock, database, inbox: async () => context.inbox };
  const output = await perform(operation, request.input ?? {}, around).finally(close);
  if (operation.changes) onChange(request);
  return output;
}
