/**
 * A restart token belongs to a stream's name, so under a second name the same files would be applied again.
 * This halts a stream whose waiting files another has already applied to the same tables.
 */
import { posix } from "node:path";
import { SqlError } from "../apply/session.ts";
import type { StreamState, Target } from "../apply/target.ts";
import type { Database } from "../engines/database.ts";
import { ENGINES } from "../engines/index.ts";
import { openFile } from "../formats/open.ts";
import type { LaneFile, Work } from "../inbox/inbox.ts";
import { TableHistory } from "../mapping/history.ts";
import { Mapper } from "../mapping/mapper.ts";
import { type Layout, qualifiedName } from "../model/change.ts";
import { Halt, unlessHalt } from "../model/errors.ts";
import type { Catalog, Table } from "../model/row.ts";
import type { AppliedPart } from "../model/token.ts";
import type { StreamStore } from "../state/store.ts";
import type { RunOptions } from "./options.ts";
import { inputFileOf } from "./read/files.ts";

/** For each other stream, in each run. Streams may share files for different tables, and must not read them all twice. */
const MOST_FILES_COMPARED = 20;

interface ThisStream extends Pick<RunOptions, "stream" | "settings" | "inbox"> {
  readonly state: StreamState;
  readonly catalog: Catalog;
  readonly work: Work;
}

/** Call it once the work is found, and before a transaction is begun. */
export async function refuseFilesOfOtherStreams(target: Target | Database, run: ThisStream): Promise<void> {
  if (!("state" in target) || run.work.lanes.every(({ files }) => files.length === 0)) return;
  const { stream, settings, state } = run;
  const isNew = state.token.lanes.size === 0;
  for (const name of await target.state.streams()) {
    const replaces = `replaces:${name}`;
    if (name === stream || settings.sharesFilesWith?.includes(name) || (!isNew && state.facts?.[replaces])) continue;
    const store = target.state.stream(name);
    const candidates = await findCandidates(store, run.work, isNew);
    if (candidates.length === 0) continue;
    const other = await store.read();
    if (state.startedByRelease && other.startedByRelease) continue;

    const history = new TableHistory(other);
    const empty = new Set<Table>();
    for (const { file, applied } of candidates) {
      for (const [layout, table] of await routesOfSameContent(run, file, applied)) {
        if (empty.has(table) || !history.mayHaveWritten(layout.table, table)) continue;
        if (await hasRows(target, table)) throw alreadyApplied(stream, name, file, table);
        empty.add(table);
      }
    }
    // A new stream may start over on emptied tables. Record that now, since later runs will not find them empty.
    if (isNew)
      await target.saveHalt(stream, state.halt, { [replaces]: empty.size > 0 || undefined }, state.token.partition);
  }
}

/**
 * Waiting files that the other stream may have applied, each lane's first ones first. A new stream may be on a copy of
 * the folder, or on a folder above or below it, so it looks further than the same name and version.
 */
async function findCandidates(other: StreamStore, { lanes }: Work, isNew: boolean) {
  const waiting = lanes.flatMap(({ files }) => files.map((file, place) => ({ file, place })));
  const parts = isNew
    ? [...(await other.read()).token.lanes.values(), ...(await other.readLedger())]
    : await other.readLedger(waiting.map(({ file }) => file.name));
  const read: AppliedPart[] = parts.filter(({ offset }) => offset > 0);
  const byName = new Map(read.map((part) => [part.file, part]));
  const byVersion = new Map(read.map((part) => [`${part.version} ${posix.basename(part.file)}`, part]));
  return waiting
    .sort((one, next) => one.place - next.place)
    .flatMap(({ file }) => {
      const applied = byVersion.get(`${file.version} ${posix.basename(file.name)}`) ?? (isNew && byName.get(file.name));
      return applied ? { file, applied } : [];
    })
    .slice(0, MOST_FILES_COMPARED);
}

/** The tables that this stream would write the applied part to. Empty unless the file starts with exactly that content. */
async function routesOfSameContent(
  { settings, inbox, catalog, state }: ThisStream,
  file: LaneFile,
  applied: AppliedPart,
) {
  const mapper = new Mapper(settings, catalog, () => {}, state);
  const routes = new Map<Layout, Table>();
  try {
    const { batches } = await openFile(inputFileOf(inbox, { ...file, mayGrow: true }), {
      settings: settings.format,
      columnsOf: (table) => mapper.columnsOf(table, file.name),
      warn: () => {},
    });
    for await (const batch of batches) {
      const { events } = batch;
      for (const event of events) {
        if (event.end > applied.offset) break;
        if (event.kind !== "change" || routes.has(event.layout)) continue;
        const row = unlessHalt(() => mapper.map(event, file.name));
        if (row) routes.set(event.layout, row.table);
      }
      const last = events.find(({ end }) => end >= applied.offset);
      if (last) return last.end === applied.offset && batch.checksumAt(last.end) === applied.checksum ? routes : [];
    }
  } catch (error) {
    if (!(error instanceof Halt)) throw error;
  }
  return [];
}

/** A table that the user may not read counts as having rows. */
async function hasRows({ engine, query }: Database, table: Table): Promise<boolean> {
  const { relation } = await ENGINES[engine].verify();
  return await query(`SELECT 1 FROM ${relation(table)} LIMIT 1`).then(
    ({ rows }) => rows.length > 0,
    (error) => error instanceof SqlError || Promise.reject(error),
  );
}

const alreadyApplied = (stream: string, other: string, { name }: LaneFile, table: Table): Halt =>
  new Halt({
    code: "duplicate-stream",
    file: name,
    table: qualifiedName(table),
    cause: `stream "${other}" has already applied this file to ${qualifiedName(table)}, and stream "${stream}" would apply it again`,
    remedy:
      `To go on where that stream stopped, run with --stream ${other}, or give the stream that name in the configuration. ` +
      `If both are meant to apply these files, set sharesFilesWith to ${JSON.stringify([other])} for stream "${stream}".`,
  });
