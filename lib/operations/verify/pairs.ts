/** Which source tables and columns are compared with which of the target's, by the stream's mapping. Pure. */

import type { TargetTable } from "../../apply/facts.ts";
import type { TableSettings } from "../../config/mapping.ts";
import type { StreamSettings } from "../../config/stream.ts";
import { findColumn, findTable, targetColumnName, targetTableName } from "../../mapping/names.ts";
import { CatalogRouter } from "../../mapping/routes.ts";
import { type SetColumn, setColumns } from "../../mapping/settings.ts";
import { qualifiedName } from "../../model/change.ts";
import { Halt, unlessHalt } from "../../model/errors.ts";
import type { Catalog, Column, Table } from "../../model/row.ts";
import { modeOf } from "../../modes/index.ts";

/** A column of the source, or else one of the target that `set` computes. */
export type SourceValue = Column & { readonly set?: SetColumn };

export interface SourceTable {
  readonly table: Table;
  readonly settings: TableSettings;
  /** One for each of the pair's `columns`. */
  readonly columns: readonly SourceValue[];
}

export interface Pair {
  /** Several where the stream merges them. */
  readonly sources: readonly SourceTable[];
  readonly target: Table;
  /** The target's columns that are compared. */
  readonly columns: readonly Column[];
  /** Indexes into `columns`. Empty if rows have no key. */
  readonly key: readonly number[];
  /** The column that marks a deleted row or an ended version. Those rows are not compared. */
  readonly past: Column | undefined;
  /** Source columns that should be in the target and are not. */
  readonly missingColumns: readonly string[];
  /** Columns that only one side has, rightly. */
  readonly uncompared: readonly string[];
}

/** A partitioned table stands for its partitions, unless only they are in the target or the stream. */
export function withoutOverlaps(tables: readonly Table[], settings: StreamSettings, target: Catalog): Table[] {
  const all = tables as readonly (TargetTable & { partitioned?: boolean })[];
  const isCopied = (table: Table) =>
    unlessHalt(() => {
      const name = targetTableName(table, settings, target);
      return name !== undefined && findTable(name, target) !== undefined;
    });
  return all
    .filter(({ id, family }) => id === family)
    .flatMap((root) => {
      const leaves = all.filter((table) => table.family === root.id && !table.partitioned);
      return !isCopied(root) && leaves.some(isCopied) ? leaves : [root];
    });
}

export function pairTables(sources: readonly Table[], target: Catalog, settings: StreamSettings) {
  const router = new CatalogRouter(settings, target, []);
  const routed = new Map<string, { target: Table; sources: Omit<SourceTable, "columns">[] }>();
  const unpaired: { source: string; halt: Halt }[] = [];
  const skipped: string[] = [];
  for (const table of sources) {
    try {
      const key = table.key.map((at) => table.columns[at]?.name ?? "");
      const routes = router.routes({ table, columns: table.columns, ...(key.length > 0 && { key }) });
      const copies = routes.filter((route) => !modeOf(route.settings).logsChanges);
      if (copies.length === 0) skipped.push(qualifiedName(table));
      for (const route of copies) {
        const source = { table, settings: route.settings };
        // An ambiguous column name halts here, where the table can be blamed.
        for (const column of table.columns) placeOf(column, source.settings, route.table);
        const earlier = routed.get(qualifiedName(route.table))?.sources ?? [];
        routed.set(qualifiedName(route.table), { target: route.table, sources: [...earlier, source] });
      }
    } catch (error) {
      if (!(error instanceof Halt)) throw error;
      unpaired.push({ source: qualifiedName(table), halt: error });
    }
  }
  const pairs = [...routed.values()].map(({ sources, target }) => pairColumns(sources, target, settings));
  return { pairs, unpaired, skipped };
}

/** An index into the target's columns, -1 if it lacks the column, or undefined if the stream drops it. */
function placeOf(column: Column, settings: TableSettings, target: Table): number | undefined {
  const name = targetColumnName(column.name, settings);
  return name === null ? undefined : findColumn(name, target);
}

/** The source's rows say nothing of the changes that brought them. */
const isComputable = ({ ofChange }: SetColumn, { type }: Column): boolean =>
  !ofChange &&
  ["text", "integer", "decimal", "boolean", "date", "timestamp", "timestamptz", "uuid"].includes(type.kind);

function pairColumns(tables: readonly Omit<SourceTable, "columns">[], target: Table, stream: StreamSettings): Pair {
  const placed = tables.map(({ table, settings }): { column: SourceValue; at: number | undefined }[] => [
    ...table.columns.map((column) => ({ column, at: placeOf(column, settings, target) })),
    ...setColumns(settings).flatMap((set) => {
      const at = findColumn(set.name, target);
      const column = target.columns[at];
      return column && isComputable(set, column) ? { column: { ...column, set }, at } : [];
    }),
  ]);
  const { past = "" } = modeOf(tables[0]?.settings ?? {});
  const shared = [...target.columns.keys()].filter((at) => placed.every((all) => all.some((one) => one.at === at)));
  const lacking = placed.flat().flatMap(({ column, at }) => (at === -1 ? [column] : []));
  const excused = (column: Column) => column.generated || stream.onUnknownColumn === "ignore";
  const names = (columns: readonly Column[]) => [...new Set(columns.map(({ name }) => name))];
  const key = target.key.map((at) => shared.indexOf(at));
  return {
    sources: tables.map((source, index) => ({
      ...source,
      columns: shared.flatMap((at) => placed[index]?.find((one) => one.at === at)?.column ?? []),
    })),
    target,
    columns: shared.flatMap((at) => target.columns[at] ?? []),
    key: key.includes(-1) ? [] : key,
    past: target.columns[findColumn(past, target)],
    missingColumns: names(lacking.filter((column) => !excused(column))),
    uncompared: names([...lacking.filter(excused), ...target.columns.filter((_, at) => !shared.includes(at))]),
  };
}
