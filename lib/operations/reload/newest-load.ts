/**
 * Tells a table's newest load, and the changes after it, from what earlier loads left in its folder. DMS writes each
 * load under the same names, so only the times at which files landed can tell. Pure.
 */

import { beforeFloor } from "../../inbox/floor.ts";
import { isLoad } from "../../inbox/loads.ts";
import { type ListedFile, sequenceNumber, timeOf } from "../../inbox/order.ts";
import { byLane } from "../../inbox/waits.ts";
import { TidegateError } from "../../model/errors.ts";
import type { DatedEntry } from "../../state/ledger.ts";

/** A file that landed further than this from the time in its name may be a copy. */
const UPLOAD_MS = 15 * 60_000;

type Recorded = Pick<DatedEntry, "file" | "version" | "outcome" | "recordedMs">;

interface Evidence {
  readonly table: string;
  /** In each lane's order. */
  readonly files: readonly ListedFile[];
  readonly ledger: ReadonlyMap<string, Recorded>;
  /** S3 gives times in whole seconds, and the same version to the same content. */
  readonly inBucket: boolean;
  readonly changesFrom?: string | undefined;
  readonly withoutLoad?: boolean | undefined;
  readonly loadFinished?: boolean | undefined;
}

const earliest = (files: readonly ListedFile[]) => files.reduce((ms, file) => Math.min(ms, file.modifiedMs), Infinity);
const latest = (files: readonly ListedFile[]) => files.reduce((ms, file) => Math.max(ms, file.modifiedMs), -Infinity);

const landedBy = (modifiedMs: number, { inBucket }: Evidence) => modifiedMs + (inBucket ? 1000 : 0);

export function selectFiles(evidence: Evidence) {
  const { files, changesFrom } = evidence;
  const [allLoads, allChanges] = [files.filter(isLoad), files.filter((file) => !isLoad(file))];
  const newest = newestLoad(allLoads, allChanges);
  const loadMs = newest.length > 0 ? earliest(newest) : -Infinity;
  // A change that landed in the same instant is kept: applying it twice is safer than not at all.
  const next = allChanges.findIndex((file) => file.modifiedMs >= loadMs);
  const older = allChanges.slice(0, next < 0 ? undefined : next);
  const believed = timesAreOriginal(older, loadMs, evidence);

  const current = new Set(newest);
  const loads = allLoads.filter((file) => current.has(file) || !(believed || stands(file, "skipped", evidence)));
  checkLoads(loads, evidence);
  let before = older;
  if (changesFrom !== undefined) before = allChanges.filter(({ path }) => beforeFloor(changesFrom)(path));
  else {
    if (!believed) before = asDecidedBefore(older, loads, evidence);
    checkNothingIsGone(loadMs, evidence);
  }
  const superseded = new Set(before);
  const changes = allChanges.filter((file) => !superseded.has(file));
  const kept = new Set([...loads, ...changes]);
  const leftOut = files.filter((file) => !kept.has(file));
  // DMS holds a table's changes back until it has loaded it.
  if (next < 0) checkLoadHasEnded(leftOut.find(isLoad), evidence);
  return { loads, changes, leftOut };
}

/** If DMS went on to write a left-out file again with the same content, nothing would show it. */
function checkLoadHasEnded(older: ListedFile | undefined, { inBucket, loadFinished }: Evidence): void {
  if (!older || !inBucket || loadFinished) return;
  throw new TidegateError(
    `${older.name} is older than the start of the new load, so DMS may be about to write it again. ` +
      "Wait until the task shows the table as completed. If that file is then still left over, add --load-finished.",
  );
}

/** A shorter load leaves the last files of a longer one behind, and a parallel load may leave whole segments. */
function newestLoad(loads: readonly ListedFile[], changes: readonly ListedFile[]): ListedFile[] {
  const segments = [...byLane(loads).values()];
  const startMs = latest(segments.flatMap((segment) => segment.slice(0, 1)));
  const lastChangeMs = latest(changes.filter((file) => file.modifiedMs < startMs));
  return segments.flatMap((segment) =>
    segment.filter(({ modifiedMs }) => modifiedMs >= Math.max(lastChangeMs, segment[0]?.modifiedMs ?? 0)),
  );
}

const stands = ({ name, version }: ListedFile, outcome: Recorded["outcome"], { ledger }: Evidence) =>
  ledger.get(name)?.version === version && ledger.get(name)?.outcome === outcome;

/** Copying a folder gives its files new times, in any order. */
function timesAreOriginal(older: readonly ListedFile[], loadMs: number, evidence: Evidence): boolean {
  const wasReadBeforeLoad = ({ name, modifiedMs }: ListedFile) => {
    const recordedMs = evidence.ledger.get(name)?.recordedMs ?? Infinity;
    return modifiedMs < loadMs && Math.floor(modifiedMs) <= recordedMs && recordedMs <= loadMs;
  };
  const landedOnTime = (file: ListedFile) => Math.abs(file.modifiedMs - namedMs(file)) <= UPLOAD_MS;
  return evidence.files.some(wasReadBeforeLoad) || (older.length > 0 && older.every(landedOnTime));
}

const namedMs = ({ path }: ListedFile): number =>
  Date.parse((timeOf(path) ?? "").replace(/^(....)(..)(..)(..)(..)(..).*/, "$1-$2-$3T$4:$5:$6Z"));

/** Without times to go by, the ledger may still show which changes followed these very load files. */
function asDecidedBefore(older: readonly ListedFile[], loads: readonly ListedFile[], evidence: Evidence) {
  const skipped = older.filter((file) => stands(file, "skipped", evidence));
  if (skipped.length === older.length || loads.every((file) => stands(file, "applied", evidence))) return skipped;
  throw new TidegateError(
    `The files of ${evidence.table} seem to be copies, so their times do not show which changes came after the load. ` +
      "Add --changes-from with the time at which DMS began that load, as file names give it, such as 20260301-120000.",
  );
}

function checkLoads(loads: readonly ListedFile[], { table, withoutLoad }: Evidence): void {
  if (loads.length === 0 && !withoutLoad) {
    throw new TidegateError(
      `${table} has no load files. Have DMS reload the table first. If the source truncated it, add --without-load.`,
    );
  }
  if (loads.length > 0 && withoutLoad) {
    throw new TidegateError(`${table} has load files, such as ${loads[0]?.name}. Leave out --without-load.`);
  }
  for (const segment of byLane(loads).values()) {
    const afterGap = segment.find((file, at) => sequenceNumber(file.path) !== BigInt(at + 1));
    if (afterGap) {
      throw new TidegateError(
        `The load of ${table} lacks the file before ${afterGap.name}. Put it back, or have DMS reload the table.`,
      );
    }
  }
}

function checkNothingIsGone(loadMs: number, evidence: Evidence): void {
  const { table, files, ledger, withoutLoad } = evidence;
  const listed = new Set(files.map(({ name }) => name));
  const gone = [...ledger.values()].find(
    ({ file, outcome, recordedMs }) =>
      !listed.has(file) && outcome === "applied" && recordedMs > landedBy(loadMs, evidence),
  );
  if (!gone || withoutLoad) return;
  throw new TidegateError(
    `${gone.file} was applied after this load of ${table} landed, and is gone, so a reload would lose its rows. ` +
      "Put it back, or have DMS reload the table. If the load holds those rows, say when it began with --changes-from.",
  );
}
