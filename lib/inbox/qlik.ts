/** How Qlik Replicate names its files and folders, where that differs from DMS. */
import { type DateFolders, digitsOf } from "./dates.ts";

const CHANGE_TABLE = /(?<=.)__ct$/;
const PARTITION = /^(\d{8}T\d{6})_\d{8}T\d{6}$/;
const LOAD = /^LOAD(_\d+_)?([\dA-F]{1,8})$/;

/** The changes of `SHOP.ITEM` lie in `SHOP.ITEM__ct`. Undefined for any other folder. */
export const tableOfChangeFolder = (folder = ""): string | undefined =>
  CHANGE_TABLE.test(folder) ? folder.replace(CHANGE_TABLE, "") : undefined;

/** Change data partitioning adds a folder named by its start and end. */
export function findQlikPartition(folders: readonly string[]): DateFolders | undefined {
  const start = PARTITION.exec(folders.at(-1) ?? "")?.[1];
  if (start === undefined || tableOfChangeFolder(folders.at(-2)) === undefined) return undefined;
  return { start: folders.length - 1, end: folders.length, digits: digitsOf(start), sortable: true };
}

/** A load in a `SCHEMA.TABLE` folder. The segments of a parallel load are written side by side, so each is a lane. */
export function parseQlikTitle(title: string, folders: readonly string[]) {
  const [load, segment, counter = ""] = (folders.at(-1)?.includes(".") && LOAD.exec(title)) || [];
  if (!load || !/^\d/.test(counter)) return undefined;
  const stem = segment ? `LOAD${segment}` : "";
  return { title: `${stem}LOAD ${counter.padStart(8, "0")}`, stem, kind: "load" } as const;
}

export const isMetadataFile = (name: string): boolean => name.endsWith(".dfm");

/** The name of the metadata file that may lie beside a data file. */
export const metadataNameOf = (name: string): string => name.replace(/(?:\.(?:csv|json|parquet|snappy|gz))*$/i, ".dfm");
