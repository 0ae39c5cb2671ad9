/** What a deployed function logs beside the run's own events, and how each event reads as a line. */
import { describeHalt, TidegateError } from "../model/errors.ts";
import type { CommitEvent, LogEvent } from "../model/events.ts";
import { counted } from "./words.ts";

/** Stands for the events of one kind that came too fast to be logged singly. */
export interface SummaryEvent {
  readonly event: "summary";
  readonly of: LogEvent["event"];
  readonly count: number;
  readonly rows: number;
  /** Of the last commit among them. */
  readonly token?: CommitEvent["token"];
  /** The greatest among them. */
  readonly lagMs?: number;
}

/** A wake-up that ended in an error. It is tried again. */
interface FailureEvent {
  readonly event: "failure";
  readonly error: string;
  readonly message: string;
  readonly stack: string | undefined;
}

/** One of the lanes whose files have waited longest. */
interface BehindEvent {
  readonly event: "behind";
  readonly lane: string;
  readonly state: string;
  readonly files: number;
  readonly lagMs: number;
}

/** An operator's command that changed a stream. */
interface OperationEvent {
  readonly event: "operation";
  readonly operation: string;
  readonly input?: unknown;
}

export type LoggedEvent =
  | LogEvent
  | SummaryEvent
  | FailureEvent
  | BehindEvent
  | OperationEvent
  | { readonly event: "stray-file"; readonly file: string };

type Level = "debug" | "info" | "warn" | "error";

export const LEVELS: Readonly<Record<LoggedEvent["event"], Level>> = {
  commit: "info",
  run: "info",
  format: "info",
  file: "info",
  waiting: "info",
  behind: "info",
  control: "info",
  "row-by-row": "info",
  ddl: "info",
  summary: "info",
  operation: "info",
  conflict: "warn",
  reject: "warn",
  retry: "warn",
  warning: "warn",
  "stray-file": "warn",
  halt: "error",
  failure: "error",
};

/** A summary has the level of the events that it replaces. */
export const levelOf = (event: LoggedEvent): Level => LEVELS[event.event === "summary" ? event.of : event.event];

/** The line's `message`: for people, and free to change. Programs read the other fields. */
export function headline(event: LoggedEvent): string {
  switch (event.event) {
    case "commit":
      return `commit ${event.token.commit}: ${counted(event.rows, "row")}, ${counted(event.transactions, "transaction")} (${event.cause})`;
    case "run":
      return `${event.outcome}: ${counted(event.rows, "row")} in ${counted(event.commits, "commit")}`;
    case "format":
      return `${event.file} is read as ${event.format}`;
    case "file":
      return `${event.file} ${event.outcome}`;
    case "halt":
      return describeHalt(event);
    case "behind":
      return `${event.lane} is ${Math.round(event.lagMs / 1000)} s behind (${event.state})`;
    case "conflict":
      return `conflicts in ${event.table}`;
    case "reject":
      return `${event.file}: ${event.rows > 0 ? `${counted(event.rows, "row")} kept` : "recorded"} as reject ${event.id}: ${event.cause}`;
    case "control":
      return `${event.file} line ${event.line}: ${event.does ? `the source ${event.does}` : `${event.what} is not run`}`;
    case "row-by-row":
      return `${event.table} is applied row by row: ${event.reason}`;
    case "ddl":
      return event.statement;
    case "summary":
      return `${event.count} more ${event.of} events`;
    case "operation":
      return `an operator ran ${event.operation}`;
    case "stray-file":
      return `${event.file} is under no stream's prefix, so it is not applied. Move it, or add a stream.`;
    default:
      return event.message;
  }
}

/** Only a bug keeps its stack trace. */
export function failureOf(thrown: unknown): FailureEvent {
  const error = thrown instanceof Error ? thrown : new Error(String(thrown));
  const stack = error instanceof TidegateError ? undefined : error.stack;
  return { event: "failure", error: error.name, message: error.message || error.name, stack };
}
