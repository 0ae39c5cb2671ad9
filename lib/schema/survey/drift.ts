/** Signs in the waiting files that the source's schema has moved, beyond which a draft must not look or guess. */
import type { StreamSettings } from "../../config/stream.ts";
import { findColumn, findTable, targetTableName } from "../../mapping/names.ts";
import { ownColumns, replacement, showsColumns } from "../../mapping/renamed-column.ts";
import { type Change, type Layout, qualifiedName, type SourceEvent } from "../../model/change.ts";
import type { HaltDetails } from "../../model/errors.ts";
import type { Catalog, Table } from "../../model/row.ts";
import { detached } from "../../values/text.ts";

/** A table that the target lacks, and one that it has with the same columns. */
interface Twin {
  readonly name: string;
  readonly of: Table;
  readonly inserted: Set<string>;
}

export class Drift {
  /** By target table: why it is not to be created. */
  readonly strays = new Map<string, HaltDetails>();
  private readonly layouts = new Map<string, Layout>();
  private readonly twins = new Map<string, Twin | undefined>();
  private readonly deletedFirst = new Set<string>();
  private isPastHalt = false;
  private hasMoved = false;

  constructor(
    private readonly halt: HaltDetails,
    private readonly catalog: Catalog,
    private readonly settings: StreamSettings,
  ) {}

  /** Whether the event still belongs to the schema that the stream halted in. Columns made early would miss their DDL. */
  admits(event: SourceEvent, file: string): boolean {
    if (this.hasMoved) return false;
    const isDdl =
      event.kind === "control" && event.ddl && this.settings.onDdl !== "ignore" && event.what !== "create-table";
    this.hasMoved = (event.kind === "change" ? this.replacesColumn(event, file) : !!isDdl) && this.isPastHalt;
    this.isPastHalt ||= file === this.halt.file && event.line >= (this.halt.line ?? 0);
    if (event.kind === "change") this.watchRows(event, file);
    return !this.hasMoved;
  }

  private replacesColumn(change: Change, file: string): boolean {
    const table = qualifiedName(change.layout.table);
    const earlier = this.layouts.get(table);
    if (earlier === change.layout || !showsColumns(change, file)) return false;
    this.layouts.set(table, change.layout);
    return earlier !== undefined && replacement(ownColumns(earlier), change) !== undefined;
  }

  /** A new table has only the rows that the files insert. Any other row came with a rename, or lies in a partition. */
  private watchRows(change: Change, file: string): void {
    const { op, layout, cells, oldLayout, oldCells, line } = change;
    const source = qualifiedName(layout.table);
    if (op === "truncate") return;
    // A delete may give only the key, so one that comes first is judged once a whole row has come.
    if (op === "delete" && !this.twins.has(source)) return void this.deletedFirst.add(source);
    if (!this.twins.has(source)) this.twins.set(source, this.twinOf(change));
    const twin = this.twins.get(source);
    if (!twin || this.strays.has(twin.name)) return;
    const keyOf = ({ columns }: Layout, row: Change["cells"]) =>
      twin.of.key.map((at) => row[columns.findIndex(({ name }) => findColumn(name, twin.of) === at)]).join("\0");
    const isNew = op === "insert" || op === "upsert";
    const isKnown = isNew || twin.inserted.has(keyOf(oldLayout ?? layout, oldCells ?? cells));
    if (isKnown && !this.deletedFirst.has(source)) twin.inserted.add(detached(keyOf(layout, cells)));
    else {
      const other = qualifiedName(twin.of);
      this.strays.set(twin.name, {
        code: "ddl",
        cause: `the new table ${twin.name} gets changes to rows that it never had, and ${other} has the same columns`,
        remedy: `If the source renamed ${other}, rename it in the target. If this is a partition of it, create that partition, or set its "target" to "${other}" under "tables". Otherwise create the table (\`tidegate schema\` prints the SQL).`,
        table: twin.name,
        file,
        line,
      });
    }
  }

  private twinOf({ layout }: Change): Twin | undefined {
    const target = targetTableName(layout.table, this.settings, this.catalog);
    if (!target || findTable(target, this.catalog)) return undefined;
    const isAlike = (table: Table) =>
      table.key.length > 0 &&
      layout.columns.length === table.columns.length &&
      layout.columns.every(({ name }) => findColumn(name, table) >= 0);
    const of = this.catalog.tables.find(isAlike);
    return of && { name: qualifiedName(target), of, inserted: new Set() };
  }
}
