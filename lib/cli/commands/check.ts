import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { describeHalt, type HaltDetails, UsageError } from "../../model/errors.ts";
import type { Findings } from "../../operations/check/index.ts";
import type { Problem } from "../../operations/check/problems.ts";
import { operatorCommand, ROOT_HELP } from "../command.ts";
import { addressOf } from "../database-options.ts";
import { onSite, printResult, type SiteFlags } from "../site-options.ts";
import { counted, grouped, lines } from "../terminal.ts";
import { partitionsText } from "../views/partitions.ts";

export function addCheck(program: Command): void {
  operatorCommand(program, "check", {
    summary: "list all that would halt a stream, and write nothing",
    description:
      "Reads the files that wait to be applied and lists every problem, each with its remedy. " +
      "It writes nothing. It exits with 1 if any problem would halt the stream.",
    examples: ["check ./changes --to postgres://localhost/shop", "check --stack Tidegate --stream orders"],
  })
    .argument("[path]", ROOT_HELP)
    .action(checkPath);
}

async function checkPath(path: string | undefined, flags: SiteFlags): Promise<void> {
  if (path === undefined && flags.stack === undefined) throw new UsageError("Give the files' PATH, or --stack.");
  const address = flags.stack === undefined ? addressOf(flags) : undefined;
  if (typeof address !== "object" || existsSync(address.embedded)) return await checkSite({ ...flags, path });
  // Opening the embedded database would create it, so an empty one stands in.
  const embedded = await mkdtemp(join(tmpdir(), "tidegate-check-"));
  await checkSite({ ...flags, path, embedded }).finally(() => rm(embedded, { recursive: true, force: true }));
}

async function checkSite(flags: SiteFlags): Promise<void> {
  const { check } = await import("../../operations/schema/operations.ts");
  await onSite(flags, async (site) => {
    for (const stream of await site.streams()) {
      const findings = await site.run(check, {}, stream);
      printResult(flags, { stream, ...findings }, () => findingsText(stream, findings));
      if (findings.problems.some(({ severity }) => severity === "halt")) process.exitCode = 1;
    }
  });
}

export function problemText(problem: Problem): string {
  const { severity, count } = problem;
  const cause = count > 1 ? `${problem.cause} (${grouped(count)} times)` : problem.cause;
  const text = describeHalt({ ...problem, cause } as HaltDetails).trimEnd();
  return `${severity === "halt" ? "Halt" : "Warning"}: ${text.replace("\n", "\n  ")}`;
}

function findingsText(stream: string, { filesRead, changes, tables, problems, partitions = [] }: Findings): string {
  const halts = problems.filter(({ severity }) => severity === "halt").length;
  const read = `${counted(changes, "change")} to ${counted(tables, "table")} in ${counted(filesRead, "file")}`;
  const found = halts === 0 ? "Nothing was found that" : counted(halts, "problem");
  const warnings = problems.length > halts ? ` ${counted(problems.length - halts, "warning")}.` : "";
  const conclusion = `Stream ${stream}: read ${read}. ${found} would halt it.${warnings}`;
  return lines(partitionsText(partitions), problems.map(problemText), conclusion);
}
