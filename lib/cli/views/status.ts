import { describeHalt } from "../../model/errors.ts";
import type { StreamStatus } from "../../operations/status/index.ts";
import type { LoadProgress } from "../../operations/status/load.ts";
import type { TableStatus } from "../../operations/status/tables.ts";
import { wholeCommand } from "../command.ts";
import type { SiteFlags } from "../site-options.ts";
import { bytesText, counted, durationText, lines, oneLine, table } from "../terminal.ts";
import { directiveText, remediesFor, suggestionText } from "./remedies.ts";
import { positionText } from "./run.ts";

const MOST_LINES = 5;
const MOST_TABLES = 20;

type ShownStatus = ReturnType<typeof withCommands>;

/** Adds to each halt its commands, and to the stream all that would get it going again, those of its halts first. */
export function withCommands(status: StreamStatus, given: SiteFlags) {
  // The admin function of the first release gives one halt, and no tables.
  const {
    stream,
    halt,
    halts: found = halt ? [{ ...halt, of: undefined }] : [],
    byTable = [],
    paused,
    lastError,
  } = status;
  const flags = { ...given, stream };
  const halts = found.map((each) => ({ ...each, commands: remediesFor(each, flags) }));
  const resume = (what: string, name?: string) => ({
    command: wholeCommand("resume", name, flags),
    effect: `let ${what} go on`,
  });
  const all = [
    ...halts.flatMap(({ commands }) => commands),
    ...(lastError
      ? [{ command: wholeCommand("logs", undefined, flags, ["--problems"]), effect: "see every failure" }]
      : []),
    ...(paused ? [resume("it")] : []),
    ...byTable
      .filter(({ lanes }) => lanes.some((lane) => status.pausedLanes.includes(lane)))
      .map(({ table }) => resume(oneLine(table), table)),
  ];
  return { ...status, halts, byTable, commands: [...new Map(all.map((each) => [each.command, each])).values()] };
}

const orDash = (value: number | undefined, text: (value: number) => string) =>
  value === undefined ? "-" : text(value);
const filesText = (files: number) => counted(files, "file");

export function statusText({ streams }: { streams: readonly ShownStatus[] }): string {
  const rows = streams.map(({ stream, state, token, backlogFiles, lagMs, updatedAt }) => [
    ...[stream, state, token.epoch, token.commit, orDash(backlogFiles, filesText), orDash(lagMs, durationText)],
    updatedAt?.replace(/\.\d+Z$/, "Z") ?? "-",
  ]);
  const overview = table(["stream", "state", "epoch", "commit", "backlog", "lag", "updated"], rows);
  return [overview, ...streams.map(streamText)].filter(Boolean).join("\n\n");
}

function streamText(status: ShownStatus): string {
  const { stream, lanes, byTable, load, waiting, halts, lastError, directives = [], rejects = 0, tables } = status;
  const totals = tables?.map((row) => [row.table, row.read, row.applied, row.filtered, row.repeated, row.rejected]);
  const ofHalts = new Set(halts.flatMap(({ commands }) => commands.map(({ command }) => command)));
  const places = lanes.map(
    ({ file, line }) =>
      `Reading resumes ${line > 0 ? `after ${positionText({ file, line })}` : `at ${oneLine(file)}`}.`,
  );
  const waits = waiting.map(({ message }) => oneLine(message));
  const paragraphs = [
    lines(
      byTable.length > 1 ? tablesText(byTable) : firstFew(places, "lane"),
      load && `Full load: ${loadText(load)}.`,
      firstFew(waits, "wait"),
      rejects > 0 && `${counted(rejects, "open reject")}: see \`tidegate rejects\`.`,
    ),
    ...halts.map((halt) => haltText(halt, byTable.length > 1)),
    lines(
      lastError && `Its last run failed, at ${lastError.at}. It keeps trying.\n${lastError.message}`,
      directives.map((directive) => `Its next run will ${directiveText(directive, halts)}.`),
      halts.length > 0 && status.runDue && directives.length === 0 && "It is about to try again.",
      status.commands.filter(({ command }) => !ofHalts.has(command)).map(suggestionText),
    ),
    totals && table(["table", "read", "applied", "filtered", "repeated", "rejected"], totals),
  ].filter(Boolean);
  return paragraphs.length === 0 ? "" : `${oneLine(stream)}:\n${paragraphs.join("\n\n").replace(/^(?=.)/gm, "  ")}`;
}

function haltText(halt: ShownStatus["halts"][number], namesTable: boolean): string {
  const { of, code, sensitive, commands } = halt;
  const headline = `${of && namesTable ? `${oneLine(of)} is halted` : "Halted"} (${code}). ${describeHalt(halt)}`;
  return lines(headline, sensitive && `Detail: ${oneLine(sensitive)}`, commands.map(suggestionText));
}

function tablesText(tables: readonly TableStatus[]): string {
  const rows = tables
    .slice(0, MOST_TABLES)
    .map(({ table, state, backlogFiles, backlogBytes, lagMs, load }) => [
      ...[table, state, orDash(backlogFiles, filesText), orDash(backlogBytes, bytesText), orDash(lagMs, durationText)],
      load ? loadText(load) : "",
    ]);
  const header = ["table", "state", "backlog", "size", "lag", tables.some(({ load }) => load) ? "load" : ""];
  return lines(table(header, rows), andMore(tables.length - rows.length, "table"));
}

function loadText({ bytes, doneBytes, bytesPerSecond, secondsLeft = 0 }: LoadProgress): string {
  const pace = bytesPerSecond ? `, ${bytesText(bytesPerSecond)}/s, about ${durationText(1000 * secondsLeft)} left` : "";
  return `${bytesText(doneBytes)} of ${bytesText(bytes)}${pace}`;
}

const andMore = (count: number, noun: string) =>
  count > 0 && `… and ${counted(count, `more ${noun}`)}; --json gives them all.`;

const firstFew = (all: readonly string[], noun: string) =>
  lines(all.slice(0, MOST_LINES), andMore(all.length - MOST_LINES, noun));
