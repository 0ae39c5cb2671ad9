import type { StreamSettings } from "../config/stream.ts";
import { holdsEveryTable } from "../inbox/dms.ts";
import type { KnownTables } from "../inbox/inbox.ts";
import { isLoad } from "../inbox/loads.ts";
import { isTabular, parsePath } from "../inbox/names.ts";
import { type Change, type Layout, qualifiedName, type TableName } from "../model/change.ts";
import { Halt, unlessHalt } from "../model/errors.ts";
import type { Catalog, Row, TransactionId } from "../model/row.ts";
import type { Binding, BindingContext, Route } from "./binding.ts";
import { ColumnChecks, refusePathColumns, type Warn } from "./checks.ts";
import { EntryChecks } from "./entry-checks.ts";
import { type Facts, type StoredTables, TableHistory } from "./history.ts";
import {
  findTable,
  fullName,
  settingsOfTargets,
  sourceColumnName,
  tableSettings,
  targetColumn,
  targetsOf,
} from "./names.ts";
import { ownColumns, refuseRenamedColumn, showsColumns } from "./renamed-column.ts";
import { type KeptChange, keptChange } from "./replay.ts";
import { CatalogRouter, knownTables, madeUpRoutes } from "./routes.ts";
import { isModeColumn, sameName, setColumns } from "./settings.ts";
import { declaredColumns } from "./source-columns.ts";
import { TargetRows } from "./target-rows.ts";

/** What the mapping needs from a file's path. */
function describeFile(name: string) {
  const path = parsePath(name);
  const keys = [...name.matchAll(/([^/=]+)=[^/]*\//g)].map(([, key = ""]) => key);
  const pathColumns = isTabular(name) ? keys : [];
  return { name, load: isLoad({ path }), ofEveryTable: holdsEveryTable(path.title), pathColumns };
}

interface BoundLayout {
  /** Empty for a table that the stream skips. */
  readonly targets: readonly TargetRows[];
  /** The last file whose path was checked against this layout. */
  file?: string;
}

const ONE_TRANSACTION: TransactionId = { resumed: false };

/** Binds one stream's changes to one catalog. Without one, tables are made up from the files, which is enough to filter and count. */
export class Mapper {
  /** Serves `History.tables`. */
  readonly tables: KnownTables;
  private readonly history: TableHistory;
  private readonly router: CatalogRouter | undefined;
  private readonly checks: ColumnChecks;
  private readonly entries: EntryChecks;
  private readonly context: BindingContext;
  private readonly warned = new Set<string>();
  private readonly layouts = new WeakMap<Layout, BoundLayout>();
  private file = describeFile("");

  constructor(
    private readonly settings: StreamSettings,
    private readonly catalog: Catalog | undefined,
    private readonly warn: Warn,
    stored: StoredTables = {},
    stream?: string,
  ) {
    this.history = new TableHistory(stored);
    this.tables = knownTables(settings, catalog, this.history);
    this.router = catalog && new CatalogRouter(settings, catalog, this.history.sources);
    this.checks = new ColumnChecks(settings, catalog, this.warnOnce);
    this.entries = new EntryChecks(settings, catalog, this.warnOnce);
    this.context = {
      engine: catalog?.engine,
      values: settings.values,
      stream,
      inStream: (name) => this.checks.inStream(name),
    };
  }

  /** Undefined if the stream skips the table or its `where` drops the row. Throws a `Halt` with file and line. */
  map(change: Change, file: string, transaction = ONE_TRANSACTION): Row | undefined {
    try {
      if (file !== this.file.name) this.file = describeFile(file);
      const bound = this.bind(change.layout);
      if (bound.file !== file) this.enterFile(bound, change);
      let first: Row | undefined;
      for (const target of bound.targets) {
        const row = target.rowOf(change, this.file, transaction);
        if (row?.op === "truncate" && !row.old) this.refuseSharedTruncate(target.binding);
        first = first && row ? { ...first, others: [...(first.others ?? []), row] } : (first ?? row);
      }
      return first;
    } catch (error) {
      throw error instanceof Halt ? error.at(file, change.line) : error;
    }
  }

  /** Serves `ReadContext.columnsOf`. */
  columnsOf(source: TableName, file: string): readonly string[] | undefined {
    const settings = tableSettings(source, this.settings, this.catalog?.defaultSchema ?? "public");
    if (settings.skip) return undefined;
    const declared = declaredColumns(settings, file);
    if (declared) return declared;
    const table = qualifiedName(source);
    const halt = (cause: string, remedy: string) => new Halt({ code: "mapping", cause, remedy, file, table });
    if (settings.sourceColumns) {
      throw halt(`no layout in the sourceColumns of "${table}" starts this early`, 'Add a layout without "from".');
    }
    // The target's columns say nothing of where the dropped ones lie.
    if (settings.only)
      throw halt(`the file does not name the columns of "${table}", which has "only"`, 'List its "sourceColumns".');
    if (!this.catalog) {
      throw halt(
        `the file does not name the columns of "${table}"`,
        'Give the target with --to, or declare the table\'s "sourceColumns" under "tables".',
      );
    }
    try {
      const [route] = this.routes({ table: source, columns: [] }, describeFile(file).load);
      // A `set` column that reads its own name masks a column of the source. Any other is the target's own.
      const isAdded = (name: string) =>
        isModeColumn(name, settings) ||
        setColumns(settings).some((set) => sameName(set.name, name) && !set.reads.some((read) => sameName(read, name)));
      return route?.table.columns.flatMap(({ name }) => (isAdded(name) ? [] : sourceColumnName(name, settings)));
    } catch (error) {
      throw error instanceof Halt ? error.at(file) : error;
    }
  }

  /** Serves `ReadContext.takesNulls`. */
  takesNulls(source: TableName, columns: readonly string[]): boolean {
    const { catalog } = this;
    if (!catalog) return false;
    return targetsOf(source, this.settings, catalog).some(({ name, settings }) => {
      const table = findTable(name, catalog);
      const needsValue = (column: string) => targetColumn(column, { table, settings })?.nullable === false;
      return table !== undefined && !settings.key?.length && !columns.some(needsValue);
    });
  }

  /** What the rejects table may hold of the change. */
  keep(change: Change, file: string): KeptChange {
    const settings = settingsOfTargets(change.layout.table, this.settings, this.catalog?.defaultSchema);
    const kept = unlessHalt(() => keptChange(change, file, settings, this.bind(change.layout).targets));
    return kept ?? keptChange(change, file, settings, []);
  }

  /** Serves `ReadContext.keyOf`. */
  keyOf(source: TableName): readonly string[] {
    const [route] = this.catalog ? this.routes({ table: source, columns: [] }, false) : [];
    if (!route) return [];
    const { table, settings } = route;
    const names = table.key.map((at) => table.columns[at]?.name ?? "");
    return names.filter((name) => !isModeColumn(name, settings)).map((name) => sourceColumnName(name, settings));
  }

  /** What it has learned since the last call. Save that with each commit, for the next run's mapper. */
  takeFacts(): Facts {
    return this.history.takeUnsaved();
  }

  /** For a caller that has mapped all of a stream's files: warns of settings that none of them used. */
  endOfInput(): void {
    this.checks.endOfInput();
    this.entries.endOfInput();
  }

  private routes(layout: Layout, load: boolean): Route[] {
    const source = { table: layout.table, load, usedByRelease: this.history.usedByRelease(layout.table) };
    const routes = this.router?.routes(layout, source) ?? madeUpRoutes(layout, this.settings);
    const [route] = routes;
    if (route) this.history.noteDatabase(source);
    if (route && source.usedByRelease && route.settings.target === undefined) this.warnOfMerge(layout.table, route);
    return routes;
  }

  private bind(layout: Layout): BoundLayout {
    let bound = this.layouts.get(layout);
    if (bound !== undefined) return bound;
    this.entries.learn(layout.table);
    const targets = this.routes(layout, this.file.load).map((route) => {
      const target = new TargetRows(layout, route, this.context, this.checks);
      this.history.noteTarget(layout.table, route.table);
      this.checks.learn(target.binding, this.file.pathColumns);
      return target;
    });
    bound = { targets };
    this.layouts.set(layout, bound);
    return bound;
  }

  private enterFile(bound: BoundLayout, change: Change): void {
    const { layout, op } = change;
    const { name, ofEveryTable, pathColumns } = this.file;
    if (ofEveryTable && bound.targets.length > 0) this.history.noteChange(layout.table);
    // These write no values, and may have only the key's columns.
    if (op === "delete" || op === "truncate") return;
    for (const { binding } of bound.targets) refusePathColumns(binding, pathColumns);
    if (this.settings.onUnknownColumn === "add" && showsColumns(change, name)) {
      const lacking = bound.targets.filter(({ binding }) => binding.unknown.length > 0);
      for (const { binding } of lacking) refuseRenamedColumn(binding, change, this.history.columnsOf(layout.table));
      if (lacking.length === 0) this.history.noteColumns(layout.table, ownColumns(layout));
    }
    bound.file = name;
  }

  /** The release did not record databases, so it may have merged these two already. */
  private warnOfMerge(source: TableName, { table }: Route): void {
    const other = this.router?.sources.mergedWith(source, table);
    if (other?.database === undefined || other.name !== source.name || other.schema !== source.schema) return;
    const names = [fullName(source), fullName(other)].sort().join('" and "');
    const remedy = 'Under "tables", give each a "target", which may be the same one.';
    this.warnOnce("merged-tables", `"${names}" are both written to ${qualifiedName(table)}. ${remedy}`);
  }

  private readonly warnOnce: Warn = (code, message) => {
    if (!this.warned.has(message)) this.warn(code, message);
    this.warned.add(message);
  };

  private refuseSharedTruncate({ layout, table }: Binding): void {
    const other = this.router?.sources.mergedWith(layout.table, table);
    if (!other) return;
    throw new Halt({
      code: "mapping",
      cause: `a truncate of "${fullName(layout.table)}" would also remove the rows of "${fullName(other)}" from ${qualifiedName(table)}`,
      remedy:
        "Delete that table's rows by hand, then take the truncate out of the file or run `tidegate skip`, which loses its whole transaction.",
      table: qualifiedName(table),
    });
  }
}
