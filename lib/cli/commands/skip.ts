import type { Command } from "commander";
import { UsageError } from "../../model/errors.ts";
import type { Answer } from "../../operations/skip/answers.ts";
import { operatorCommand, whatFollows, wholeCommand, wholeNumber } from "../command.ts";
import { addConfirmOption, type ConfirmFlags, confirm } from "../confirm.ts";
import { onSite, printResult, type SiteFlags } from "../site-options.ts";
import { lines } from "../terminal.ts";

interface AnswerFlags extends SiteFlags, ConfirmFlags {
  readonly line?: number;
}

type Verb = "skip" | "accept";

const LOSSES: Partial<Record<Answer["kind"], string>> = {
  "skip-transaction":
    "This loses data: the target lacks every change of that transaction, until you run `tidegate rejects replay`.",
  "skip-file":
    "This loses data. Every source transaction in that part goes, not only one that halts.\n" +
    "Their rows are not kept as rejects: only the file holds them.",
};

export function addSkip(program: Command): void {
  const command = operatorCommand(program, "skip", {
    summary: "leave out the transaction or file that halts a stream",
    description:
      "Leaves out what halts a stream or a table, and records it as a reject. The target loses those changes. " +
      "FILE with --line skips that source transaction, and FILE alone, after asking, all of the file that is not " +
      "yet applied. Neither can skip a later halt if it is run again.",
    examples: ["skip shop.orders --stack Tidegate", "skip 000042.jsonl --line 1307 --to postgres://localhost/shop"],
  });
  makeAnswer(command, "skip");
}

export function addAccept(program: Command): void {
  const command = operatorCommand(program, "accept", {
    summary: "apply a late file, or go on after the source was reset",
    description:
      "Answers a late-file halt by applying the file out of order, or a source-reset halt by taking the changes as " +
      "new. FILE may also be a late file that was skipped.",
    examples: ["accept --stack Tidegate --stream orders", "accept 000041.jsonl --to postgres://localhost/shop"],
  });
  makeAnswer(command, "accept");
}

function makeAnswer(command: Command, verb: Verb): void {
  addConfirmOption(command)
    .argument("[file-or-table]", "the file or the table that is halted (default: ask about the only halt)")
    .option("--line <n>", "the line that the halt names", wholeNumber(1))
    .action((name: string | undefined, flags: AnswerFlags) => answerHalt(verb, name, flags));
}

async function answerHalt(verb: Verb, name: string | undefined, flags: AnswerFlags): Promise<void> {
  if (name === undefined && flags.line !== undefined) throw new UsageError("--line goes with a file's name.");
  const operations = await import("../../operations/skip/index.ts");
  const { acceptFor, lineOf, skipFor } = await import("../../operations/skip/answers.ts");
  const { directiveText, keepsRows } = await import("../views/remedies.ts");
  const offerFor = verb === "skip" ? skipFor : acceptFor;
  await onSite(flags, async (site) => {
    const stream = await site.stream();
    // The admin function of the first release gives one halt.
    const { halt: only, halts: all = only ? [only] : [] } = await site.run(operations.currentHalt, {});
    const losses = (answer: Answer) => !keepsRows(answer, all) && LOSSES[answer.kind];

    async function choose() {
      if (name !== undefined && flags.line !== undefined) return { file: name, line: flags.line };
      const isFile = all.some(({ file }) => file === name);
      const named = name === undefined || isFile ? undefined : await site.run(operations.currentHalt, { of: name });
      const halts = named?.halts ?? all.filter(({ file }) => name === undefined || file === name);
      // This may be a late file that was skipped.
      if (verb === "accept" && name !== undefined && (isFile || halts.length === 0)) return { file: name };
      const [halt, another] = halts.filter((each) => offerFor(each));
      const offered = halt && offerFor(halt);
      if (!offered) throw operations.cannotAnswer(verb, stream, halts.length > 0 ? halts : all);
      if (another && !isFile) {
        const status = wholeCommand("status", undefined, { ...flags, stream });
        throw new UsageError(
          `There are ${halts.length} halts. Name one by its table or file. To list them:\n  ${status}`,
        );
      }
      const answer: Answer = name !== undefined && isFile ? { kind: "skip-file", file: name } : offered;
      const plan = `Stream ${stream} is halted with ${halt.code}. This will ${directiveText(answer, all)}.`;
      await confirm(flags, lines(plan, losses(answer)));
      return { file: answer.file, line: lineOf(answer) };
    }

    printResult(flags, await site.run(operations[verb], await choose()), ({ directive }) =>
      lines(`Stream ${stream} will ${directiveText(directive, all)}. ${whatFollows(site)}`, losses(directive)),
    );
  });
}
