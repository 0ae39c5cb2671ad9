/** How AWS DMS names its files and folders. What follows from a file being a load is in `loads.ts`. */

const LOAD = /^(.*_)?LOAD([\dA-F]{8})$/;
const CHANGE = /^\d{8}-\d{9,10}$/;
const PARTITION = /^(?:\d|(?:p|part|partition|seg|segment|sys_p|sys_subp)[-_]?(?:\d|max$|default$))/i;
const NAMED_SEGMENT = /_(?:segment|partition)_?\d+$/i;

export function parseDmsTitle(title: string) {
  // The segments of a parallel load are written side by side, so each is a lane.
  const [load, stem = "", counter] = LOAD.exec(title) ?? [];
  if (load) return { title: `${stem}LOAD ${counter}`, stem, kind: "load" } as const;
  return CHANGE.test(title) ? ({ title, stem: "", kind: "change" } as const) : undefined;
}

/** With `PreserveTransactions`, DMS writes the changes of all tables to one series of files. */
export const holdsEveryTable = (title: string): boolean => /^CDC(?:_TXN|\d)/.test(title);

/** A parallel load writes each partition or named segment to a folder below its table's. */
export const isNamedLikePartition = (folder: string, table: string): boolean =>
  PARTITION.test(folder.startsWith(`${table}_`) ? folder.slice(table.length + 1) : folder) ||
  NAMED_SEGMENT.test(folder);
