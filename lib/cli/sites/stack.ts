import type { Operation } from "../../operations/operation.ts";
import { adminInvoker } from "../../operations/remote/invoke.ts";
import { LIST_STREAMS } from "../../operations/remote/protocol.ts";
import { findPipeline, type StackAddress } from "../../operations/remote/stack.ts";
import { onlyStream } from "../../operations/site.ts";
import { printError } from "../terminal.ts";

export async function stackSite(flags: StackAddress & { readonly stream?: string }) {
  const pipeline = await findPipeline(flags);
  const invoke = adminInvoker(pipeline, printError);
  let known = flags.stream === undefined ? undefined : [flags.stream];

  async function streams(): Promise<string[]> {
    known ??= (await invoke({ operation: LIST_STREAMS })) as string[];
    return known;
  }
  const stream = async () => onlyStream(await streams());

  async function run<Input, Output>({ name }: Operation<Input, Output>, input: Input, on?: string): Promise<Output> {
    return (await invoke({ operation: name, stream: on ?? (await stream()), input })) as Output;
  }
  return { name: `stack ${flags.stack}`, deployed: true, pipeline, streams, stream, run };
}
