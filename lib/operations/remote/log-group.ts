/** Reads a pipeline's log group. */
import { CloudWatchLogsClient, paginateFilterLogEvents } from "@aws-sdk/client-cloudwatch-logs";
import { awsFault, REQUEST_TIMEOUTS } from "../../model/aws.ts";
import { systemClock } from "../../model/clock.ts";
import type { Pipeline } from "./stack.ts";

const POLL_MS = 2000;
/** Lines reach the log group late and out of order, so each poll looks this far back. */
const OVERLAP_MS = 60_000;

export interface LogLine {
  readonly timestamp: string;
  readonly level: string;
  readonly message: string;
  readonly [field: string]: unknown;
}

export async function* tailLogGroup({ LogGroup, region }: Pipeline, sinceMs: number, follow = false) {
  const client = new CloudWatchLogsClient({ region, requestHandler: REQUEST_TIMEOUTS });
  const seen = new Map<string | undefined, number>();
  for (let startTime = sinceMs; ; ) {
    const nextStartMs = Math.max(sinceMs, systemClock.now() - OVERLAP_MS);
    try {
      const pages = paginateFilterLogEvents({ client, stopOnSameToken: true }, { logGroupName: LogGroup, startTime });
      for await (const { events = [] } of pages) {
        for (const { eventId, timestamp = 0, message = "" } of events) {
          if (!seen.has(eventId)) yield* parseLine(message, timestamp);
          if (timestamp >= nextStartMs) seen.set(eventId, timestamp);
        }
      }
    } catch (error) {
      throw awsFault(error, `read the log group ${LogGroup}`, "Allow logs:FilterLogEvents on it.");
    }
    if (!follow) return;
    startTime = nextStartMs;
    for (const [id, timestamp] of seen) if (timestamp < startTime) seen.delete(id);
    await systemClock.sleep(POLL_MS);
  }
}

/** The stack leaves Lambda's own lines as text, since under its JSON format a log level can discard metrics. */
const ROUTINE = /^(?:START|END|REPORT) RequestId: |^INIT_(?:START|REPORT) /;
const BAD_STATUS = /\sStatus: (timeout|error)(?:\s+Error Type: (\S+))?/;
const CRASH = /\t(?:ERROR|FATAL)\t|Task timed out|Runtime exited|^FATAL ERROR/;

function textLine(text: string, timestamp: string): LogLine[] {
  if (!ROUTINE.test(text))
    return [{ timestamp, level: CRASH.test(text) ? "ERROR" : "INFO", message: text.trimEnd().replaceAll("\t", " ") }];
  const [, status, type] = BAD_STATUS.exec(text) ?? [];
  return status ? [{ timestamp, level: "ERROR", message: `Lambda reports ${type ?? status}.` }] : [];
}

/** Metrics and Lambda's routine reports are left out. Its report of a timeout or a crash is kept. */
export function parseLine(text: string, timestampMs: number): LogLine[] {
  const timestamp = new Date(timestampMs).toISOString();
  const fields = parseObject(text);
  if (fields === undefined) return textLine(text, timestamp);
  if ("_aws" in fields) return [];
  const { level = "INFO", message: given = fields } = fields;
  const message = typeof given === "string" ? given : JSON.stringify(given);
  return [{ ...fields, timestamp, level: String(level), message }];
}

function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    return text.startsWith("{") ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}
