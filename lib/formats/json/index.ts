import type { InputFile, OpenedFile, ReadContext } from "../format.ts";
import { startingWith } from "../peek.ts";
import { connectProducerOf, PRODUCERS, producerOf } from "../producers/index.ts";
import type { Compile, Producer } from "../record/producer.ts";
import { remembered } from "../seek.ts";
import { FileText } from "../text.ts";
import { batchesOf } from "./batches.ts";
import { isWrapped, unwrapping } from "./connect.ts";
import { type Chooser, JsonReader } from "./reader.ts";

export async function openJson(file: InputFile, context: ReadContext): Promise<OpenedFile> {
  const { type } = context.settings;
  let producer: Producer | undefined;
  let compile: Compile | undefined;
  // A file may start with tombstones, which do not say whose they are.
  const compilePayload: Compile = (payload, schema) => {
    producer ??= connectProducerOf(payload, schema, context.settings);
    compile ??= producer.open(file, context).compile;
    return compile(payload, schema);
  };
  const chooser: Chooser = {
    opening: PRODUCERS.find(({ name, opening }) => opening && (type === "auto" || type === name))?.opening,
    choose(first) {
      if (isWrapped(first)) return { compile: unwrapping(compilePayload) };
      producer = producerOf(first, context.settings);
      const opened = producer.open(file, context);
      return { ...opened, compile: unwrapping(opened.compile) };
    },
  };
  const reader = new JsonReader(chooser, remembered(file, "json", {}));
  const rest = batchesOf(new FileText(file, context), file, reader);
  const first = await rest.next();
  return {
    format: producer?.name ?? type,
    alwaysFramed: producer?.alwaysFramed ?? false,
    batches: startingWith(first, rest),
  };
}
