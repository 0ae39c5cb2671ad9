/** `skip` and `accept`. Each names its file, so that a repeated request cannot answer a later halt. */

import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { type HaltDetails, TidegateError } from "../../model/errors.ts";
import type { Directive } from "../../model/token.ts";
import type { StreamStore } from "../../state/store.ts";
import type { StoredState } from "../../state/token.ts";
import { laneNamesOf } from "../lanes.ts";
import { defineOperation, type OperationContext } from "../operation.ts";
import { type Answer, acceptFor, lineOf, skipFor } from "./answers.ts";

const position = z.strictObject({ file: z.string().min(1), line: z.int().min(1).optional() });

const positionOf = ({ file, line }: Pick<HaltDetails, "file" | "line">) => (line ? `${file} line ${line}` : file);

const haltAt = (halts: readonly HaltDetails[], file: string, line: number | undefined) =>
  halts.find((halt) => halt.file === file && halt.line === line) ?? halts.find((halt) => halt.file === file);

export function cannotAnswer(verb: "skip" | "accept", stream: string, halts: readonly HaltDetails[]): TidegateError {
  const [first, second] = halts;
  if (first === undefined) return new TidegateError(`Stream ${stream} is not halted, so there is nothing to ${verb}.`);
  const places = halts
    .slice(0, 5)
    .map((halt) => `${halt.file === undefined ? "" : `at ${positionOf(halt)} `}with ${halt.code}`);
  return new TidegateError(
    `Stream ${stream} is halted ${places.join(", and ")}, so there is no such thing to ${verb}. Nothing was changed.\n` +
      (second ? "`tidegate status` gives the commands for each halt." : first.remedy),
  );
}

const onlyWithItsFile = ({ code, file }: HaltDetails): TidegateError =>
  new TidegateError(
    `A halt with ${code} cannot be skipped by line. Nothing was changed.\n` +
      `Without --line, \`tidegate skip\` leaves out all of ${file} that is not yet applied.`,
  );

/** As the target holds them, which is what `skip` and `accept` go by. */
export const currentHalt = defineOperation({
  name: "halt",
  /** `of` is a file or a table. */
  input: z.strictObject({ of: z.string().optional() }),
  async run({ readState }, { of }) {
    const state = await readState();
    const halts = of === undefined ? state.halts : laneNamesOf(state).haltsOf(of);
    return { halt: halts[0], halts };
  },
});

export const skip = defineOperation({
  name: "skip",
  input: position,
  changes: true,
  run: (context, { file, line }) =>
    direct(context, async ({ halts }) => {
      const halt = haltAt(halts, file, line);
      const asked: Answer = line ? { kind: "skip-transaction", file, line } : { kind: "skip-file", file };
      const offered = halt && skipFor(halt);
      if (offered?.file === file && (line === undefined || line === lineOf(offered))) return asked;
      if (halt && offered?.file === file && offered.kind === "skip-file") throw onlyWithItsFile(halt);
      throw cannotAnswer("skip", context.stream, halt ? [halt] : halts);
    }),
});

export const accept = defineOperation({
  name: "accept",
  input: position,
  changes: true,
  run: (context, { file, line }) =>
    direct(context, async (state, { ledger }) => {
      const halt = haltAt(state.halts, file, line);
      const offered = halt && acceptFor(halt);
      if (offered?.file === file && (line === undefined || line === lineOf(offered))) return offered;
      const [entry] = await ledger.read([file]);
      if (entry?.outcome !== "skipped") throw cannotAnswer("accept", context.stream, halt ? [halt] : state.halts);
      if (entry.offset === 0 && state.token.lanes.get(entry.lane)?.file !== file)
        return { kind: "accept-late-file", file };
      throw new TidegateError(
        `${file} was skipped, and is not a late file. \`tidegate rewind ${file}\` reads it again.`,
      );
    }),
});

/** Two answers about one file contradict each other, unless both are about lines of it. */
const contradict = (one: Directive, other: Directive): boolean =>
  one.file === other.file && (lineOf(one) === undefined || lineOf(other) === undefined);

async function direct(context: OperationContext, choose: (state: StoredState, store: StreamStore) => Promise<Answer>) {
  const store = await context.store();
  return await store.locked(async (state, change) => {
    const directive = await choose(state, store);
    const others = state.directives.filter(
      (given) => !isDeepStrictEqual(given, directive) && !contradict(given, directive),
    );
    await change({ directives: [...others, directive] });
    // Reading the file is the replay of the reject that stands for it.
    if (directive.kind === "accept-late-file") await store.rejects.markReplayed("skipped-file", [directive.file]);
    return { stream: context.stream, directive };
  });
}
