import { beforeFloor } from "../../inbox/floor.ts";
import { isLoad } from "../../inbox/loads.ts";
import { compareInLane, type ListedFile, reachedBy } from "../../inbox/order.ts";
import { assignLanes } from "../../inbox/tables.ts";
import { findWaits } from "../../inbox/waits.ts";
import type { HaltDetails } from "../../model/errors.ts";
import type { Waiting } from "../../model/events.ts";
import type { Directive } from "../../model/token.ts";
import type { StoredState } from "../../state/token.ts";
import type { OperationContext } from "../operation.ts";

export interface Backlog {
  /** Those not wholly applied. */
  readonly files: readonly ListedFile[];
  /** The load files, applied or not. */
  readonly loads: readonly ListedFile[];
  readonly waiting: readonly Waiting[];
}

/** The age of the oldest, or 0. */
export const lagOf = (files: readonly Pick<ListedFile, "modifiedMs">[], nowMs: number): number =>
  Math.round(nowMs - files.reduce((ms, file) => Math.min(ms, file.modifiedMs), nowMs));

type Cursors = ReadonlyMap<string, { readonly file: string }>;

/** The files after their lanes' cursors and those that halt, which takes no database. */
export async function backlogAhead(context: OperationContext, cursors: Cursors, halts: readonly HaltDetails[]) {
  const { files, reached, waiting } = await listFrom(context, cursors, [], halts);
  const isAhead = (file: ListedFile) => {
    if (halts.some((halt) => halt.file === file.name)) return true;
    const cursor = reached.get(file.path.lane);
    return cursor === undefined || (context.settings.order !== "arrival" && compareInLane(file, cursor) > 0);
  };
  return { files: files.filter(isAhead), loads: files.filter(isLoad), waiting };
}

/** The files that the ledger does not have as they are now. */
export async function backlogByLedger(context: OperationContext, state: StoredState) {
  const { files, waiting } = await listFrom(context, state.token.lanes, state.directives, state.halts);
  const ledger = await (await context.store()).ledger.read(files.map(({ name }) => name));
  const settled = new Map(ledger.map(({ file, version }) => [file, version]));
  const unsettled = files.filter(({ name, version }) => settled.get(name) !== version);
  return { files: unsettled, loads: files.filter(isLoad), waiting };
}

async function listFrom(
  context: OperationContext,
  cursors: Cursors,
  directives: readonly Directive[],
  halts: readonly HaltDetails[],
) {
  const { settings } = context;
  const reached = reachedBy(cursors, settings.order);
  const early = beforeFloor(settings.startAt, directives);
  // A load is listed from its start, to show how much of it is done.
  const from = [...reached.values()].flatMap((file) => (isLoad(file) ? [] : file.name));
  const listing = await context.listFiles({ cursors: from, names: halts.flatMap(({ file }) => file ?? []) });
  const files = assignLanes(listing.files, cursors).filter((file) => file.size > 0 && !early(file.path));
  return { files, reached, waiting: findWaits(listing, reached, settings, directives).waiting };
}
