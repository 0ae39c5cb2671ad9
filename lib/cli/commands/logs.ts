import type { Command } from "commander";
import { UsageError } from "../../model/errors.ts";
import type { LogLine } from "../../operations/remote/log-group.ts";
import { headline, levelOf } from "../../report/logged.ts";
import { operatorCommand } from "../command.ts";
import { onSite, printResult, type SiteFlags, stackOf } from "../site-options.ts";
import { printError } from "../terminal.ts";

const UNIT_MS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

interface LogsFlags extends SiteFlags {
  readonly since: string;
  readonly follow?: boolean;
  readonly problems?: boolean;
  readonly file?: string;
  readonly all?: boolean;
}

export function addLogs(program: Command): void {
  operatorCommand(program, "logs", {
    summary: "print the recent log",
    description:
      "Prints a stack's log. Away from a stack it prints what the target remembers: files, rejects and the halt.",
    examples: ["logs --stack Tidegate --follow", "logs --stack Tidegate --since 2d --file 000042.jsonl"],
  })
    .option("--since <when>", "an age such as 10m, 2h or 3d, or a time such as 2026-03-01T12:00Z", "1h")
    .option("-f, --follow", "keep printing a stack's new lines, until Ctrl-C")
    .option("--problems", "only warnings and errors")
    .option("--file <name>", "only lines about files with this in their names")
    .option("--all", "also idle wake-ups, and each repeat of a halt or a wait")
    .action(logs);
}

async function logs(flags: LogsFlags): Promise<void> {
  const isWanted = selector(flags);
  let printed = false;
  for await (const line of await readLines(flags, startOf(flags.since))) {
    if (!isWanted(line)) continue;
    printResult(flags, line, lineText);
    printed = true;
  }
  if (!printed) printError(`Nothing of the kind was logged. Try a --since further back than ${flags.since}.`);
}

async function readLines(flags: LogsFlags, sinceMs: number): Promise<AsyncIterable<LogLine> | LogLine[]> {
  const stack = stackOf(flags);
  if (stack !== undefined) {
    const { findPipeline } = await import("../../operations/remote/stack.ts");
    const { tailLogGroup } = await import("../../operations/remote/log-group.ts");
    return tailLogGroup(await findPipeline({ ...flags, stack }), sinceMs, flags.follow);
  }
  if (flags.follow) throw new UsageError("--follow goes with --stack. `tidegate apply --watch` prints its own log.");
  const { history } = await import("../../operations/history.ts");
  return await onSite(flags, async (site) => {
    const lines: LogLine[] = [];
    for (const stream of await site.streams()) {
      for (const event of await site.run(history, { sinceMs }, stream)) {
        lines.push({ level: levelOf(event).toUpperCase(), stream, ...event, message: headline(event) });
      }
    }
    return lines.sort((one, other) => Date.parse(one.timestamp) - Date.parse(other.timestamp));
  });
}

function startOf(since: string): number {
  const [, count, unit = ""] = /^(\d+)([smhd])$/.exec(since) ?? [];
  const ms = /^\d{4}-\d\d-\d\d/.test(since) ? Date.parse(since) : Date.now() - Number(count) * (UNIT_MS[unit] ?? 0);
  if (Number.isNaN(ms))
    throw new UsageError("--since takes an age such as 10m, 2h or 3d, or a time such as 2026-03-01T12:00Z.");
  return Math.max(0, ms);
}

function selector({ stream, problems, file, all }: LogsFlags): (line: LogLine) => boolean {
  /** What each stream has said since it last committed or was operated on. */
  const said = new Map<unknown, Set<string>>();
  function isNews({ stream, event, commits, message }: LogLine): boolean {
    if (event === "commit" || event === "operation") said.delete(stream);
    if (event === "run") return commits !== 0;
    if (event !== "halt" && event !== "waiting") return true;
    const known = said.get(stream) ?? new Set();
    said.set(stream, known);
    return !known.has(message) && known.add(message).size > 0;
  }
  const isAbout = (line: LogLine, name: string) =>
    [line.file, (line.token as { file?: string } | undefined)?.file].some(
      (each) => typeof each === "string" && each.includes(name),
    );
  return (line) =>
    (all || isNews(line)) &&
    // A line of no stream, such as a crash, may be about this one.
    (stream === undefined || (line.stream ?? stream) === stream) &&
    (!problems || /WARN|ERROR|FATAL|CRITICAL/.test(line.level)) &&
    (file === undefined || isAbout(line, file));
}

export function lineText({ timestamp, level, stream = "-", message }: LogLine): string {
  return `${timestamp.replace(/\.\d+Z$/, "Z")} ${level.padEnd(5)} ${stream}  ${message.replaceAll("\n", "\n    ")}`;
}
