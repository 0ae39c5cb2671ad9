import type { CommitEvent, FilePosition, LogEvent, Report, RunEvent } from "../../model/events.ts";
import { counted, grouped, lines, oneLine, print, printError, printJson } from "../terminal.ts";

/** Lines of one kind after which a long run is left to its progress bar and summary. */
const LINES_OF_A_KIND = 20;

export const positionText = ({ file = "", line }: Partial<FilePosition>): string =>
  oneLine(line ? `${file} line ${line}` : file);

export function tablesText(tables: CommitEvent["tables"]): string {
  const names = Object.keys(tables);
  return names.length > 3 ? counted(names.length, "table") : names.join(", ");
}

/** Prints a run's events: as JSON lines, or for a person. */
export function reporter(stream: string, json: boolean | undefined): Report {
  if (!json) return textReporter();
  return (event) => {
    printJson({ stream, ...event });
    if (event.event === "halt") printError(event.message);
  };
}

function textReporter(): Report {
  const printed = new Map<LogEvent["event"], number>();
  return (event) => {
    if (event.event === "run") {
      print(summaryText(event));
      printed.clear();
    } else if (event.event === "halt") {
      const halted = event.lane === undefined ? "Halted" : `Lane "${oneLine(event.lane)}" halted`;
      printError(lines(`${halted}. ${event.message}`, event.sensitive && `Detail: ${oneLine(event.sensitive)}`));
    } else if (event.event !== "file") {
      const count = (printed.get(event.event) ?? 0) + 1;
      printed.set(event.event, count);
      const write = event.event === "warning" || event.event === "retry" ? printError : print;
      if (count <= LINES_OF_A_KIND) write(oneLine(eventText(event)));
      if (count === LINES_OF_A_KIND + 1) write(`… further ${event.event} lines are left out; --json gives them all`);
    }
  };
}

export function eventText(event: Exclude<LogEvent, { event: "run" | "halt" | "file" }>): string {
  switch (event.event) {
    case "commit":
      return commitText(event);
    case "format":
      return `${event.file}: format ${event.format}`;
    case "waiting":
      return `Waiting. ${event.message}`;
    case "conflict": {
      const kinds = [
        [event.insertExists, "insert", "of a key that exists"],
        [event.updateMissing, "update", "of a missing row"],
        [event.deleteMissing, "delete", "of a missing row"],
        [event.older ?? 0, "change", "that newerWins skipped"],
      ] as const;
      const found = kinds.filter(([count]) => count > 0).map(([count, op, why]) => `${counted(count, op)} ${why}`);
      return `${event.table}: converged on ${found.join(", ")}`;
    }
    case "reject":
      return `Reject ${event.id} (${event.line ? `${counted(event.rows, "row")} from ${positionText(event)}` : event.file}): ${event.cause}`;
    case "control":
      if (event.does) return `${positionText(event)}: the source ${event.does}`;
      return `${positionText(event)}: ${event.what}${event.table ? ` on ${event.table}` : ""} is not run`;
    case "row-by-row":
      return `${event.table} goes row by row: ${event.reason}`;
    case "ddl":
      return `Ran ${event.statement.replace(/\s*\n\s*/g, " ")}`;
    case "retry":
      return `Trying again (${event.attempt}): ${event.message}`;
    case "warning":
      return `Warning: ${event.file ? `${event.file}: ` : ""}${event.message}`;
  }
}

function commitText({ token, rows, transactions, tables, cause, subpacket }: CommitEvent): string {
  const where = tablesText(tables);
  const what = `${counted(rows, "row")}, ${counted(transactions, "transaction")}${where ? ` in ${where}` : ""}`;
  const upTo = token.file === undefined ? "" : `, up to ${positionText(token)}`;
  return `Commit ${token.commit}${token.partition ? ` of partition ${token.partition}` : ""}: ${what}${upTo} (${cause}${subpacket ? ", subpacket" : ""})`;
}

const OUTCOMES: Partial<Record<RunEvent["outcome"], string>> = {
  paused: "The stream is paused. `tidegate resume` lets it go on.",
  deadline: "Stopped at a commit. Run it again to go on.",
  fenced: "Another run has moved the restart token.",
};

function summaryText(run: RunEvent): string {
  const asides = (["filtered", "repeated", "rejected", "conflicts", "controls"] as const)
    .filter((name) => run[name] > 0)
    .map((name) => `${name} ${grouped(run[name])}`);
  const applied =
    `Applied ${counted(run.rows, "row")} of ${counted(run.transactions, "source transaction")} ` +
    `in ${counted(run.commits, "commit")}, in ${(run.durationMs / 1000).toFixed(2)} s` +
    `${asides.length > 0 ? ` (${asides.join(", ")})` : ""}.`;
  const source = Object.entries(run.source ?? {}).map(([label, value]) => `${label} ${oneLine(value)}`);
  return lines(
    run.commits > 0 ? applied : run.outcome === "caught-up" ? "Nothing new to apply." : "Nothing was applied.",
    OUTCOMES[run.outcome],
    run.token.commit > 0 && `Restart token: epoch ${run.token.epoch}, commit ${run.token.commit}`,
    run.restart1 && `  Restart 1 (reading resumes after): ${positionText(run.restart1)}`,
    run.restart2 && `  Restart 2 (last change committed): ${positionText(run.restart2)}`,
    source.length > 0 && `  Source position: ${source.join(", ")}`,
  );
}
