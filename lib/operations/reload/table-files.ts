/** Finds a table's files and lanes, and refuses a table that cannot be reloaded without touching another. Pure. */

import type { StreamSettings } from "../../config/stream.ts";
import { holdsEveryTable } from "../../inbox/dms.ts";
import { compareInLane, type ListedFile, type OrderedName, orderedName } from "../../inbox/order.ts";
import { inTableFolder, tablesOf } from "../../inbox/tables.ts";
import { TableHistory } from "../../mapping/history.ts";
import { settingsOfTargets } from "../../mapping/names.ts";
import { CatalogRouter, knownTables } from "../../mapping/routes.ts";
import { qualifiedName, type TableName } from "../../model/change.ts";
import { Halt, TidegateError, UsageError } from "../../model/errors.ts";
import type { Catalog, Table } from "../../model/row.ts";
import type { Token } from "../../model/token.ts";
import { modeOf } from "../../modes/index.ts";
import { isCalled } from "../table-names.ts";

const INSTEAD =
  "Instead, apply the files to empty tables under a new stream name, or apply changes again with `tidegate rewind`.";

export interface TableFiles {
  readonly source: TableName;
  readonly target: Table;
  /** Ends in a slash, or is empty at the stream's root. */
  readonly folder: string;
  /** In each lane's order. */
  readonly files: readonly ListedFile[];
  /** With those of its late files, and those that have a cursor but no file left. */
  readonly lanes: readonly string[];
}

interface StreamFiles {
  readonly files: readonly ListedFile[];
  readonly prefix: string;
  readonly token: Token;
  readonly settings: StreamSettings;
  readonly catalog: Catalog;
}

/** `typed` is the table's name in the source or in the target. */
export function findTableFiles(typed: string, stream: StreamFiles): TableFiles {
  const { files, prefix, token, settings, catalog } = stream;
  const cursors = [...token.lanes].map(([lane, { file }]) => ({ lane, ...orderedName(file, settings.order) }));
  const places: OrderedName[] = [...files, ...cursors];
  const mixed = places.find(({ path }) => holdsEveryTable(path.title));
  if (mixed) throw sharesLane(typed, mixed, "which holds every table's changes");

  const tables = tablesOf(places, prefix, knownTables(settings, catalog, new TableHistory({})));
  const folderOf = ({ path }: OrderedName) => [...tables.folderOf(path), ""].join("/");
  const byFolder = new Map(places.filter(({ path }) => inTableFolder(path)).map((one) => [folderOf(one), one]));
  const all = [...byFolder].flatMap(([folder, { path }]) => {
    const source = tables.tableOf(path);
    return source ? [{ folder, source, target: targetOf(source, settings, catalog) }] : [];
  });
  const { folder, source, target } = choose(typed, all);
  if (target instanceof Halt) throw target;
  if (!target) throw new UsageError(`The stream skips ${qualifiedName(source)}, so there is nothing to reload.`);
  const [first, second] = settingsOfTargets(source, settings, catalog.defaultSchema);
  const { name: mode, keepsRemoved } = modeOf(first);
  if (keepsRemoved || second) {
    const why = second
      ? "it has several targets"
      : `emptying a table whose mode is "${mode}" would lose rows that no load has`;
    throw new TidegateError(`${qualifiedName(source)} cannot be reloaded: ${why}. ${INSTEAD}`);
  }

  const rival = all.find((other) => other.folder !== folder && isSameTable(other.target, target));
  if (rival) {
    throw new TidegateError(
      `${qualifiedName(target)} also holds the rows of ${rival.folder}, which emptying it would remove. ${INSTEAD}`,
    );
  }
  const isOwn = (one: OrderedName) => folderOf(one) === folder;
  const foreign = places.find((one) => isOwn(one) && !inTableFolder(one.path));
  if (foreign) throw sharesLane(typed, foreign, "which DMS did not name and which may hold any table's changes");
  const own = files.filter(isOwn).sort(compareInLane);
  const lanes = [...own.map(({ path }) => path.lane), ...cursors.filter(isOwn).map(({ lane }) => lane)];
  return { source, target, folder, files: own, lanes: [...new Set(lanes)] };
}

const sharesLane = (table: string, { name }: OrderedName, why: string) =>
  new TidegateError(`${table} cannot be reloaded by itself: it shares a lane with ${name}, ${why}. ${INSTEAD}`);

type Destination = Table | Halt | undefined;

const isSameTable = (one: Destination, other: Table) =>
  one !== undefined && !(one instanceof Halt) && qualifiedName(one) === qualifiedName(other);

/** Another table's halt must not stand in the way of this one's reload. */
function targetOf(table: TableName, settings: StreamSettings, catalog: Catalog): Destination {
  try {
    return new CatalogRouter(settings, catalog, []).routes({ table, columns: [] })[0]?.table;
  } catch (error) {
    if (error instanceof Halt) return error;
    throw error;
  }
}

function choose<T extends { source: TableName; target: Destination }>(typed: string, all: readonly T[]): T {
  const [first, second] =
    [
      all.filter(({ source }) => qualifiedName(source) === typed),
      all.filter(({ source }) => isCalled(source, typed)),
      all.filter(({ target }) => target && !(target instanceof Halt) && isCalled(target, typed)),
    ].find((matches) => matches.length > 0) ?? [];
  if (first && !second) return first;
  if (first && second) {
    const [one, other] = [first, second].map(({ source }) => qualifiedName(source));
    throw new UsageError(`${typed} could mean ${one} or ${other}. Give the source table's full name.`);
  }
  throw new UsageError(
    `The stream has no DMS folder for a table ${typed}. Only a table with a lane of its own, ` +
      `as in schema/table/LOAD00000001.csv, can be reloaded. ${INSTEAD}`,
  );
}
