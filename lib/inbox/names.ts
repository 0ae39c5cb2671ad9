/** What a file's path says: whether it holds changes, its lane, and its order there. Lane names are stored in tokens. */
import { type DateFolders, findDateFolders, findTime } from "./dates.ts";
import { parseDmsTitle } from "./dms.ts";
import { findQlikPartition, isMetadataFile, parseQlikTitle } from "./qlik.ts";

export interface FilePath {
  /** A pattern such as `shop/orders/*` or `orders*`, with date folders left out. */
  readonly lane: string;
  /** Without date folders. */
  readonly folders: readonly string[];
  readonly date: DateFolders | undefined;
  /** The name without folders or extension. A load file's counter is set apart, so that it reads as one number. */
  readonly title: string;
  /** The start of the title where it names the lane, and otherwise empty. */
  readonly stem: string;
  /** `load` and `change` are the two kinds of file in a folder that the producer gives to one table. */
  readonly kind: "load" | "change" | "kafka" | "other";
}

const EXTENSION = /(?:\.(?:snappy|gz|zstd?|lz4))?(?:\.[a-z][a-z\d]{0,6})(?:\.(?:gz|gzip|zstd?|bz2|snappy))?$/i;
const TABULAR = /\.(?:csv|tsv|psv|dsv|tab|txt|dat|parquet|avro)(?:\.gz|\.gzip|\.zstd?)?$/i;
const UNFINISHED = /\.(?:tmp|part|crc|crdownload)$|_\$folder\$$/i;
const KAFKA_COMPANION = /\+\d+\+\d+\.(?:keys|headers)(?:\.|$)/;

const KAFKA = /^(.+\+\d+\+)\d+$/;
const GOLDENGATE = /^(.+\..+)_\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d/;
const SPARK_PART = /^part-\d{5}-/;
const QUALIFIED = /^\p{L}[^.]*\.\p{L}/u;

/** `t_1-0005` and `t_1-2026-03-01` are files of table `t_1`, where `t_1_0005` is one of table `t`. */
const NUMBERED_TABLE = /^(\p{L}.*_\d{1,3})-(?:\d+|\d{4}-\d\d-\d\d.*)$/u;
const BEFORE_FIRST_NUMBER = /^(\p{L}.*?)[-_ .(]+(?:\d|[\da-f]{8})/iu;
const TRAILING_NUMBERS = /(?:[-_ .(]+(?:\d+|(?:[\da-f]{8}){1,4})\)?)+$|\d+$/i;
const HEXADECIMAL = /^(?:[\da-f]{8})+(?![\da-z])/i;

/** A name as written, less its extension. */
export const titleOf = (base: string): string => base.replace(EXTENSION, "");

export const isTabular = (name: string): boolean => TABULAR.test(name);

export const laneOf = (folders: readonly string[], stem: string): string => [...folders, `${stem}*`].join("/");

export function parsePath(name: string): FilePath {
  const all = name.split("/");
  const base = all.pop() ?? "";
  const date = findQlikPartition(all) ?? findDateFolders(all);
  const folders = date ? all.toSpliced(date.start, date.end - date.start) : all;
  const title = titleOf(base);
  const named = parseDmsTitle(title) ??
    parseQlikTitle(title, folders) ??
    parseKafkaTitle(title) ?? { title, stem: stemOf(title, folders.length === 0, isTabular(base)), kind: "other" };
  return { lane: laneOf(folders, named.stem), folders, date, ...named };
}

function parseKafkaTitle(title: string) {
  const partition = KAFKA.exec(title)?.[1];
  return partition ? ({ title, stem: partition, kind: "kafka" } as const) : undefined;
}

/**
 * In doubt, files share a lane. Two series taken for one lead to a late-file halt, which someone sees;
 * one series taken for two would be applied out of order in silence.
 */
function stemOf(title: string, atRoot: boolean, tabular: boolean): string {
  if (!/^\p{L}/u.test(title) || HEXADECIMAL.test(title) || SPARK_PART.test(title)) return "";
  const table = GOLDENGATE.exec(title)?.[1];
  if (table) return table;
  const series = NUMBERED_TABLE.exec(title)?.[1];
  if (atRoot && tabular) return series ?? lessNumberOrDate(title);
  const stem = series ?? BEFORE_FIRST_NUMBER.exec(title)?.[1] ?? "";
  return atRoot || QUALIFIED.test(stem) ? stem : "";
}

/** The part of a name that stays the same from file to file, whether or not it names the lane. */
export const seriesOf = ({ stem, title }: FilePath): string => stem || stemOf(title, true, true);

function lessNumberOrDate(title: string): string {
  const time = findTime(title);
  return (time ? `${title.slice(0, time.start)}-0` : title).replace(TRAILING_NUMBERS, "");
}

/** Folder markers, work in progress, and what tools leave beside data. */
export function isIgnored(name: string): boolean {
  const folders = name.split("/");
  const base = folders.pop() ?? "";
  if (/^(?:$|[._]|~\$)/.test(base) || UNFINISHED.test(base) || KAFKA_COMPANION.test(base)) return true;
  if (isMetadataFile(base) || folders.some((folder) => folder.startsWith("."))) return true;
  // `_temporary` is a writer's scratch space, but DMS names folders after tables, and a table may be `_audit`.
  return folders.some((folder) => folder.startsWith("_")) && parsePath(name).kind === "other";
}

/** The lane in which one accepted late file is read. */
export const lateLane = (file: string): string => `late:${file}`;
