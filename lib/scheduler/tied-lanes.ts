/** Events come in any order or not at all, so a lane is never applied without listing those that it keeps its order with. */
import { tiesOf } from "../apply/tables/ties.ts";
import type { History } from "../inbox/inbox.ts";
import { isLoad } from "../inbox/loads.ts";
import { reachedBy } from "../inbox/order.ts";
import { assignLanes, inTableFolder, tablesOf } from "../inbox/tables.ts";
import { existingTargets } from "../mapping/names.ts";
import { qualifiedName } from "../model/change.ts";
import { unlessHalt } from "../model/errors.ts";
import { tiedLanes } from "../pipeline/partitions/graph.ts";
import { laneFacts } from "../state/lane-facts.ts";
import type { Claimed, WakeContext } from "./options.ts";

/** These lanes and all that are tied to them. Undefined if that could be any lane, even one that nobody has seen yet. */
export function withTiedLanes(wanted: ReadonlySet<string>, known: History & Claimed, options: WakeContext) {
  // The run reports any halt, from a whole listing.
  const feeds = unlessHalt(() => tablesByLane(wanted, known, options));
  if (!feeds || [...wanted].some((lane) => feeds.get(lane) === undefined)) return undefined;

  const ties = tiesOf(known.catalog, options.settings.constraints);
  const fed = new Set([...feeds.values()].flat());
  // A tied table that has no lane yet stands in for its own.
  const unfed = new Set(ties.flatMap(({ table, waitsFor }) => [table, waitsFor]).filter((table) => !fed.has(table)));
  const lanes = new Map([
    ...[...feeds].map(([lane, tables = []]) => [lane, tables] as const),
    ...[...unfed].map((table) => [table, [table]] as const),
  ]);
  const tied = tiedLanes(lanes, ties).flatMap((group) => (group.some((lane) => wanted.has(lane)) ? group : []));
  if (tied.some((lane) => unfed.has(lane))) return undefined;
  return new Set([...tied, ...[...feeds.keys()].filter((lane) => feeds.get(lane) === undefined)]);
}

/** The target tables of each lane that has begun, as stored or as its path names them. Undefined where neither tells. */
function tablesByLane(wanted: ReadonlySet<string>, known: History & Claimed, { inbox, settings }: WakeContext) {
  const files = assignLanes([...reachedBy(known.cursors, settings.order).values()], known.cursors);
  const tables = tablesOf(files, inbox.prefix, known.tables);
  const changing = new Set(files.flatMap((file) => (isLoad(file) ? [] : tables.folderOf(file.path).join("/"))));
  const feeds: Map<string, readonly string[] | undefined> = laneFacts("tables", known.facts);
  for (const { path } of files) {
    // Once a table has had changes, another part of its load could only be late.
    if (isLoad({ path }) && changing.has(tables.folderOf(path).join("/")) && !wanted.has(path.lane)) {
      feeds.delete(path.lane);
    } else if (!feeds.get(path.lane)?.length) {
      const source = tables.tableOf(path);
      const targets = source ? existingTargets(qualifiedName(source), settings, known.catalog) : [];
      feeds.set(path.lane, targets.length > 0 || inTableFolder(path) ? targets.map(qualifiedName) : undefined);
    }
  }
  return feeds;
}
