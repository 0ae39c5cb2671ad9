/** Decides which target table each source table goes to, and under which key. */

import type { TableSettings, ValueSettings } from "../config/mapping.ts";
import { type KnownTables, TableMatch } from "../inbox/inbox.ts";
import { JsonText, type Layout, qualifiedName, type TableName } from "../model/change.ts";
import { memoize } from "../model/collections.ts";
import { Halt, unlessHalt } from "../model/errors.ts";
import type { Catalog, Column, Table } from "../model/row.ts";
import { modeOf } from "../modes/index.ts";
import { formatBytes } from "../values/bytes.ts";
import { Binding, type Route } from "./binding.ts";
import { mappingHalt } from "./halts.ts";
import type { TableHistory } from "./history.ts";
import {
  entryKey,
  findColumn,
  findSchema,
  findTable,
  fullName,
  keyColumnName,
  renamedTable,
  settingsOfTargets,
  tableSettings,
  targetColumnName,
  targetsOf,
} from "./names.ts";
import { type MappingSettings, setColumns, sourceMarks, type TargetSettings } from "./settings.ts";
import { type RoutedSource, type Source, Sources } from "./sources.ts";

function keyIndexes(names: readonly string[], table: Table, settings: TableSettings): number[] {
  return names.map((name) => {
    const renamed = keyColumnName(name, settings);
    return renamed === undefined ? -1 : findColumn(renamed, table);
  });
}

function declaredKey(table: Table, settings: TableSettings): number[] | undefined {
  return settings.key?.map((name) => {
    const index = [findColumn(name, table), ...keyIndexes([name], table, settings)].find((at) => at >= 0);
    if (index !== undefined) return index;
    const cause = `the declared key column "${name}" is not in ${qualifiedName(table)}`;
    throw mappingHalt(table, cause, 'Correct the table\'s "key" in the configuration.');
  });
}

/** The key of the source's rows in a table that holds several versions of each. Empty if the table's own does not say. */
function withoutVersion(table: Table, versionKey: readonly string[]): readonly number[] {
  const added = versionKey.map((name) => findColumn(name, table));
  return table.key.some((at) => at === added[0]) ? table.key.filter((at) => !added.includes(at)) : [];
}

/** The key by which rows are found. A change log finds none. */
function keyOf(layout: Layout, table: Table, settings: TableSettings): readonly number[] {
  const { name: mode, logsChanges, versionKey } = modeOf(settings);
  if (logsChanges) return [];
  const own = versionKey ? withoutVersion(table, versionKey) : table.key;
  let key = declaredKey(table, settings) ?? own;
  if (key.length === 0 && layout.key?.length) {
    const marks = sourceMarks(settings).map((name) => findColumn(name, table));
    key = [...new Set([...marks, ...keyIndexes(layout.key, table, settings)])];
  }
  if (key.includes(-1)) key = own;
  if (!versionKey || table.key.length === 0 || !table.key.every((at) => key.includes(at))) return key;
  const cause = `the key of ${qualifiedName(table)} allows only one version of a row, and its mode is "${mode}"`;
  throw mappingHalt(table, cause, `Add "${versionKey[0]}" to its primary key.`);
}

type Located = RoutedSource & { readonly settings: TargetSettings };

export class CatalogRouter {
  readonly sources: Sources;

  /** `earlier` are the source tables that earlier runs applied. */
  constructor(
    private readonly settings: MappingSettings,
    private readonly catalog: Catalog,
    earlier: readonly Source[],
  ) {
    this.sources = new Sources(catalog.defaultSchema);
    for (const source of earlier) {
      // A table of earlier runs that no longer maps matters only if another change of it comes.
      unlessHalt(() => {
        for (const routed of this.locate(source)) this.sources.add({ ...routed, target: this.targetTable(routed) });
      });
    }
  }

  /** One for each target, and none if the stream skips the table. */
  routes(layout: Layout, source: Source = { table: layout.table }): Route[] {
    const routes = this.locate(source).map((named) => this.routeTo(named, layout));
    const names = routes.map(({ table }) => qualifiedName(table));
    const table = names.find((name, at) => names.indexOf(name) < at);
    if (table === undefined) return routes;
    const cause = `table "${fullName(layout.table)}" would be written to ${table} twice`;
    throw new Halt({ code: "mapping", cause, remedy: 'Give each of its "alsoTo" another "target".', table });
  }

  private routeTo(named: Located, layout: Layout): Route {
    const found = findTable(named.target, this.catalog);
    const routed = { ...named, target: found ?? named.target };
    this.sources.refuseCollision(routed);
    this.sources.refuseFallback(routed);
    const table = found ?? this.targetTable(routed);
    this.sources.add(routed);
    const { settings } = named;
    return { settings, table: this.catalog.withKey(table, keyOf(layout, table, settings)) };
  }

  /** Where a source table goes, whether or not the target has that table. */
  private locate(source: Source): Located[] {
    const { table } = source;
    return targetsOf(table, this.settings, this.catalog).map(({ name: target, settings }) => {
      const explicit = settings.target !== undefined;
      const fallsBack = !explicit && table.schema !== undefined && findSchema(table.schema, this.catalog) === undefined;
      return { ...source, target, settings, explicit, fallsBack };
    });
  }

  private targetTable({ table, target }: RoutedSource): Table {
    const found = findTable(target, this.catalog);
    if (found) return found;
    throw new Halt({
      code: "unknown-table",
      cause: `table "${fullName(table)}" is not in the target, which has no ${qualifiedName(target)}`,
      remedy:
        'Create it (`tidegate schema` prints the SQL), set onUnknownTable to "create", or rename or skip it under "tables".',
      table: qualifiedName(target),
    });
  }
}

/** Answers the inbox, where a path could mean either of two tables. */
export function knownTables(
  settings: MappingSettings,
  catalog: Catalog | undefined,
  history: TableHistory,
): KnownTables {
  function match(source: TableName): number {
    const key = entryKey(source, settings, catalog?.defaultSchema);
    const hasOwnEntry = key !== undefined && !key.includes("*");
    if (history.wasApplied(source) || (hasOwnEntry && key.includes("."))) return TableMatch.certain;
    const entry = tableSettings(source, settings, catalog?.defaultSchema);
    // A wildcard that sends many tables to one says nothing of this table, and nor does one that skips them.
    const { schema, name } = entry.target?.includes("*") ? renamedTable(source, entry) : source;
    const own = catalog && schema !== undefined ? findSchema(schema, catalog) : undefined;
    const table = catalog && findTable({ schema: own ?? catalog.defaultSchema, name }, catalog);
    if (table && own !== undefined && schema === source.schema) return TableMatch.schema;
    return table || hasOwnEntry ? TableMatch.name : TableMatch.none;
  }
  return {
    match,
    hadChanges: (table) => history.hadChanges(table),
    usedByRelease: (table) => history.usedByRelease(table),
  };
}

const untypedColumn = (name: string): Column => ({
  name,
  type: { kind: "other" },
  nullable: true,
  generated: false,
  encode(cell) {
    if (cell instanceof Uint8Array) return formatBytes(cell);
    return cell instanceof JsonText ? cell.text : String(cell);
  },
});

/** For a plan without a target: each table is made up from what the file says of it. */
function madeUpRoute(layout: Layout, settings: TargetSettings): Route {
  const { schema = "public", name } = renamedTable(layout.table, settings);
  const names = layout.columns.flatMap((column) =>
    column.computed ? [] : (targetColumnName(column.name, settings) ?? []),
  );
  const all = new Set([...names, ...setColumns(settings).map((column) => column.name)]);
  const table = { schema, name, columns: [...all].map(untypedColumn), key: [] };
  const key = keyIndexes(settings.key ?? layout.key ?? [], table, settings);
  return { settings, table: key.includes(-1) ? table : { ...table, key } };
}

/** How expressions read a layout's cells when there is no target to give them types. */
export function untypedFields(settings: TargetSettings, values: ValueSettings): (layout: Layout) => Binding {
  const context = { engine: undefined, values, inStream: () => true };
  return memoize((layout) => new Binding(layout, madeUpRoute(layout, settings), context));
}

export const madeUpRoutes = (layout: Layout, stream: MappingSettings): Route[] =>
  settingsOfTargets(layout.table, stream, "public").flatMap((each) => (each.skip ? [] : madeUpRoute(layout, each)));
