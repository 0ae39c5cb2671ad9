/** The settings of a source table's targets: the stream's defaults, then its entry, then each of its `alsoTo`. */
import type { TableSettings } from "../config/mapping.ts";
import type { StreamSettings } from "../config/stream.ts";
import { namesIn } from "../expression/compile.ts";
import { memoize } from "../model/collections.ts";
import { modeOf } from "../modes/index.ts";

export type MappingSettings = Pick<StreamSettings, "tables" | "tableDefaults" | "schemas">;

export interface TargetSettings extends TableSettings {
  /** The key under `tables` that they come from. */
  readonly entry?: string | undefined;
}

type Targets = readonly [TargetSettings, ...TargetSettings[]];

export const sameName = (one: string, other: string): boolean => one.toLowerCase() === other.toLowerCase();

export const lettersOf = (name: string) => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

function mergedByName<Item>(base?: Record<string, Item>, own?: Record<string, Item>) {
  if (!base || !own) return own ?? base;
  const inherited = Object.entries(base).filter(([name]) => !Object.keys(own).some((each) => sameName(each, name)));
  return { ...Object.fromEntries(inherited), ...own };
}

const merged = (base: TargetSettings, own: TargetSettings): TargetSettings => ({
  ...base,
  ...own,
  columns: mergedByName(base.columns, own.columns),
  set: mergedByName(base.set, own.set),
});

/** Later stages cache by identity. */
const knownFor = memoize((_: MappingSettings) => new Map<string | undefined, Targets>());

export function settingsOfEntry(entry: string | undefined, stream: MappingSettings): Targets {
  const byEntry = knownFor(stream);
  let targets = byEntry.get(entry);
  if (!targets) {
    const { tables, tableDefaults = {} } = stream;
    const first = merged(tableDefaults, { ...(entry !== undefined && tables[entry]), entry });
    const others = (first.alsoTo ?? []).map((own) => merged({ ...first, mode: tableDefaults.mode }, own));
    targets = [first, ...others];
    byEntry.set(entry, targets);
  }
  return targets;
}

export interface SetColumn {
  readonly name: string;
  readonly expression: string;
  /** The source columns that it reads. */
  readonly reads: readonly string[];
  /** It has one value for all the changes of a source table, so it can tell that table's rows from another's. */
  readonly fixed: boolean;
  /** It reads something of the change that the row does not show, such as `$OP`. */
  readonly ofChange: boolean;
}

const FIXED = /^\$(?:TABLE|SCHEMA|STREAM)$/i;

export const setColumns = memoize((settings: TableSettings): readonly SetColumn[] =>
  Object.entries(settings.set ?? {}).flatMap(([name, expression]) => {
    if (expression === null) return [];
    const names = namesIn(expression);
    const reads = names.filter((each) => !each.startsWith("$"));
    const ofChange = names.some((each) => each.startsWith("$") && !FIXED.test(each));
    return { name, expression, reads, ofChange, fixed: !ofChange && reads.length === 0 };
  }),
);

/** Only tables with a `target` can share one. These columns then join a key that is not declared. */
export const sourceMarks = (settings: TableSettings): string[] =>
  settings.target === undefined ? [] : setColumns(settings).flatMap(({ name, fixed }) => (fixed ? name : []));

export const isModeColumn = (name: string, settings: TableSettings): boolean =>
  modeOf(settings).columns.some((column) => sameName(column.name, name));
