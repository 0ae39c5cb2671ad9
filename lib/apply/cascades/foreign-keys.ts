/** The foreign keys that a write to each table can break, and whether Tidegate can check them in the database's place. */
import type { SourceEngine } from "../../model/change.ts";
import type { Row, Table } from "../../model/row.ts";
import type { ForeignKey } from "../dialect.ts";
import type { TargetCatalog, TargetTable } from "../facts.ts";
import type { ApplyPolicy } from "../target.ts";

/** MySQL's storage engine cascades below the binary log, which therefore shows only the parent's change. */
const LOGS_CASCADES: ReadonlySet<SourceEngine | undefined> = new Set(["postgres", "oracle", "sqlserver", "db2"]);

/** Whether the files also hold whatever the source's foreign keys did because of this change. */
export const cascadesAreInFiles = ({ change }: Row, setting: ApplyPolicy["cascades"] = "auto"): boolean =>
  setting === "auto" ? LOGS_CASCADES.has(change.layout.sourceEngine) : setting === "in-files";

/** One table's part in a foreign key. The table may be a partition of the one that the key names. */
export interface KeyEnd {
  readonly key: ForeignKey;
  readonly side: "parent" | "child";
  readonly table: TargetTable;
  readonly columns: readonly number[];
}

const columnsNamed = ({ columns }: Table, names: readonly (string | undefined)[]) =>
  names.map((name) => columns.findIndex((column) => column.name === name));

export class ForeignKeys {
  readonly all: ForeignKey[] = [];
  /** The families with a foreign key that only the database can check. */
  readonly #uncheckable = new Set<string>();
  readonly #ends = new Map<Table, readonly KeyEnd[]>();

  constructor(private readonly catalog: TargetCatalog) {
    const tables = new Map(catalog.tables.map((table) => [table.id, table]));
    for (const child of catalog.tables) {
      for (const { name, declaredOn, parentTable, columns, ...reference } of child.references) {
        if (declaredOn !== child.id) continue;
        const parent = tables.get(parentTable);
        if (parent && reference.checkable) {
          const parentColumns = columnsNamed(parent, reference.parentColumns);
          this.all.push({ name, child, columns, parent, parentColumns, actsOn: reference.actsOn });
        } else this.#uncheckable.add(child.family).add(reference.parent);
      }
    }
  }

  /** Empty unless the table has foreign keys, in either direction, and all of them can be suspended. */
  endsOf(table: Table): readonly KeyEnd[] {
    let ends = this.#ends.get(table);
    if (!ends) {
      ends = this.#find(table as TargetTable);
      this.#ends.set(table, ends);
    }
    return ends;
  }

  #find(table: TargetTable): KeyEnd[] {
    if (!this.catalog.suspendsForeignKeys || table.needsEnforcement || this.#uncheckable.has(table.family)) return [];
    const end = (key: ForeignKey, side: KeyEnd["side"], columns: readonly number[]) => {
      const names = columns.map((at) => key[side].columns[at]?.name);
      return table.overlaps.has(key[side].id) ? [{ key, side, table, columns: columnsNamed(table, names) }] : [];
    };
    return this.all.flatMap((key) => [...end(key, "parent", key.parentColumns), ...end(key, "child", key.columns)]);
  }
}

function changesUnsent(table: Table, at: number): boolean {
  const column = (table as TargetTable).columns[at];
  return column?.generated === true || column?.selfUpdating === true;
}

/** Whether the change may take away a value that children refer to, if it finds its row. */
export function mayRemoveKey({ op, old, values, table }: Row, columns: readonly number[]): boolean {
  if (op === "delete") return true;
  if (op !== "update" && table.key.length === 0) return false;
  for (const at of columns) {
    if (values[at] === undefined ? changesUnsent(table, at) : old ? old[at] !== values[at] : !table.key.includes(at))
      return true;
  }
  return false;
}
