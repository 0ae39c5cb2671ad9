/** The table that a path gives, for formats whose records name none. Where a path can mean two, the target decides. */
import { posix } from "node:path";
import type { TableName } from "../model/change.ts";
import { isNamedLikePartition } from "./dms.ts";
import { type KnownTables, TableMatch } from "./inbox.ts";
import { ambiguousFolder } from "./messages.ts";
import { type FilePath, laneOf } from "./names.ts";
import { tableOfChangeFolder } from "./qlik.ts";

export interface Tables {
  /** The folders that name a file's table: its own, less any that name a partition. Throws a `Halt` if it cannot tell. */
  folderOf(path: FilePath): readonly string[];
  tableOf(path: FilePath): TableName | undefined;
  hadChanges(path: FilePath): boolean;
}

const NO_TABLES: KnownTables = { match: () => TableMatch.none, hadChanges: () => false, usedByRelease: () => false };

/** Whether the file's producer gives each table a folder, for its loads and its changes. */
export const inTableFolder = ({ kind }: FilePath): boolean => kind === "load" || kind === "change";

/** `files` are all that are known of the stream. `prefix` is its root, which names the table when nothing else does. */
export function tablesOf(files: readonly { readonly path: FilePath }[], prefix: string, known = NO_TABLES): Tables {
  function tableIn(folders: readonly string[]): TableName | undefined {
    const name = folders.at(-1) ?? prefix.split("/").at(-2);
    if (!name) return undefined;
    return name.includes(".") && folders.length < 2 ? fromDotted(name) : { schema: folders.at(-2), name };
  }

  const isPartition = partitionTest(files.map(({ path }) => path).filter(inTableFolder), tableIn, known);

  function folderOf({ folders, kind }: FilePath): readonly string[] {
    if (kind === "load" && isPartition(folders.join("/"))) return folders.slice(0, -1);
    const own = folders.filter((folder) => !folder.includes("="));
    const changed = kind === "change" ? tableOfChangeFolder(own.at(-1)) : undefined;
    return changed === undefined || isTable(own) ? own : own.with(-1, changed);
  }

  function isTable(folders: readonly string[]): boolean {
    const table = tableIn(folders);
    return table !== undefined && (known.match(table) !== TableMatch.none || known.usedByRelease(table));
  }

  function tableOf(path: FilePath): TableName | undefined {
    if (!inTableFolder(path))
      return path.stem ? fromDotted(path.stem.replace(/\+\d+\+$/, "")) : tableIn(folderOf(path));
    const folders = folderOf(path);
    const table = tableIn(folders);
    // A DMS task reads one database, so the folder above its schemas stands for that.
    return table && folders.length > 2 ? { ...table, database: folders.at(-3) } : table;
  }

  function hadChanges(path: FilePath): boolean {
    const table = tableOf(path);
    return table !== undefined && known.hadChanges(table);
  }

  return { folderOf, tableOf, hadChanges };
}

/** `a/b/c/LOAD…` is partition `c` of table `a.b`, or table `b.c` in folder `a`. The same holds for the folders beside `c`. */
function partitionTest(
  paths: readonly FilePath[],
  tableIn: (folders: readonly string[]) => TableName | undefined,
  known: KnownTables,
): (folder: string) => boolean {
  const folders = new Set(paths.map((path) => path.folders.join("/")));
  const withChanges = new Set(paths.flatMap((path) => (path.kind === "change" ? path.folders.join("/") : [])));
  const depths = new Set(paths.map((path) => path.folders.length));

  const match = cached((folder) => {
    // Change files lie only in a table's own folder.
    if (withChanges.has(folder)) return Number.POSITIVE_INFINITY;
    const table = tableIn(folder.split("/"));
    return table ? known.match(table) : TableMatch.none;
  });
  const bestMatchBelow = cached((parent) =>
    Math.max(...[...folders].filter((folder) => posix.dirname(folder) === parent).map(match)),
  );

  return (folder) => {
    const parts = folder.split("/");
    const [parent, above, last = ""] = [posix.dirname(folder), parts.at(-2), parts.at(-1)];
    if (above === undefined || withChanges.has(folder)) return false;
    if (withChanges.has(parent)) return true;
    const named = isNamedLikePartition(last, above);
    if (parts.length < 3) return named && match(parent) > bestMatchBelow(parent);
    const [asPartition, asTable] = [match(parent), bestMatchBelow(parent)];
    // Other tables' files one level up outweigh a table that merely shares this folder's name.
    if (depths.has(parts.length - 1) && asTable <= TableMatch.name) return true;
    if (asPartition !== asTable) return asPartition > asTable;
    if (asTable === TableMatch.none) return named || last.startsWith(`${above}_`);
    // The target has both tables. A schema with a table of its own name explains that, as does a partitioned table.
    if (folders.has(`${parent}/${above}`)) return false;
    if (named) return true;
    throw ambiguousFolder(folder, parts.slice(-3, -1).join("."), `${above}.${last}`);
  };
}

function cached<T>(compute: (key: string) => T): (key: string) => T {
  const results = new Map<string, T>();
  return (key) => (results.has(key) ? results : results.set(key, compute(key))).get(key) as T;
}

/** `table`, `schema.table` or `database.schema.table`. */
function fromDotted(text: string): TableName {
  const parts = text.split(".");
  return { ...(parts.length > 2 && { database: parts.at(-3) }), schema: parts.at(-2), name: parts.at(-1) ?? text };
}

/**
 * By its name alone, `address2.csv` is file 2 of `address`. If there is a table `address2`, this moves the file to that
 * table's lane. A file that the stream has begun stays in the lane where it was read.
 */
export function assignLanes<File extends { readonly name: string; readonly path: FilePath }>(
  files: readonly File[],
  cursors: ReadonlyMap<string, { readonly file: string }>,
  ledger: Iterable<{ readonly file: string; readonly lane: string }> = [],
  known = NO_TABLES,
): File[] {
  const stored = new Map([...ledger].map(({ file, lane }) => [file, lane]));
  for (const [lane, { file }] of cursors) if (!stored.has(file)) stored.set(file, lane);
  const pattern = (name = "") => name.replace(/\d+/g, "0");

  function isOwnStem({ name, path }: File, stem: string): boolean {
    const lane = laneOf(path.folders, stem);
    if (stored.has(name)) return stored.get(name) === lane;
    const continuesSeries = pattern(cursors.get(path.lane)?.file) === pattern(name);
    if (continuesSeries && known.usedByRelease(fromDotted(path.stem))) return false;
    return cursors.has(lane) || known.match(fromDotted(stem)) !== TableMatch.none;
  }

  return files.map((file) => {
    const stem = longerStems(file.path).findLast((each) => isOwnStem(file, each));
    return stem ? { ...file, path: { ...file.path, stem, lane: laneOf(file.path.folders, stem) } } : file;
  });
}

/** For `t_1_0005`, whose stem is `t`: `t_1` and `t_1_0005`. */
function longerStems({ kind, stem, title }: FilePath): string[] {
  if (kind !== "other" || stem === "") return [];
  const ends = [...title.matchAll(/\d(?=$|[-_ .(])/g)].map(({ index }) => index + 1);
  return ends.filter((end) => end > stem.length).map((end) => title.slice(0, end));
}
