/** Maps every change as a run would, and tries its values against the columns' types. */

import { cascadesAreInFiles } from "../../apply/cascades/foreign-keys.ts";
import { TriggerGuard } from "../../apply/cascades/trigger-guard.ts";
import type { TargetTable } from "../../apply/facts.ts";
import { firingReason, triggersFiredBy, unfoldableReason } from "../../apply/planning/foldable.ts";
import { type Profiles, profilesOf } from "../../apply/tables/profile.ts";
import { choseConstraints } from "../../config/implied.ts";
import type { StreamSettings } from "../../config/stream.ts";
import { parsePath } from "../../inbox/names.ts";
import type { Mapper } from "../../mapping/mapper.ts";
import { tableSettings, targetColumnName } from "../../mapping/names.ts";
import { type Change, type Layout, type Operation, qualifiedName } from "../../model/change.ts";
import { Halt, type HaltDetails } from "../../model/errors.ts";
import type { Catalog, Row, Table } from "../../model/row.ts";
import type { EventOrigin } from "../../pipeline/preview.ts";
import type { ValueCheck } from "./values.ts";

/** How the files use a table that the target has. */
export interface Use {
  /** Under the key that the stream gives it. */
  readonly table: TargetTable;
  readonly ops: Set<Operation>;
  readonly lanes: Set<string>;
  /** Those of them that are not load files. */
  readonly changeLanes: Set<string>;
  /** The files also hold what the source's foreign keys did because of its changes. */
  holdsCascades?: boolean;
  /** Why some of its changes cannot be written as sets. */
  rowByRow?: string | undefined;
}

export class RowCheck {
  /** By the table's id. */
  readonly uses = new Map<string, Use>();
  private readonly triggers: TriggerGuard | undefined;
  private readonly profiles: Profiles;
  private readonly unknownTables = new WeakSet<Layout>();

  constructor(
    private readonly settings: StreamSettings,
    private readonly catalog: Catalog,
    private readonly mapper: Mapper,
    private readonly values: ValueCheck,
    private readonly found: (halt: HaltDetails, isSure?: boolean) => void,
  ) {
    this.profiles = profilesOf(catalog, settings.constraints);
    this.triggers = choseConstraints(settings) ? undefined : new TriggerGuard([], (warning) => found(warning, false));
  }

  add(change: Change, origin: EventOrigin): void {
    if (this.unknownTables.has(change.layout)) return;
    const row = this.map(change, origin.file, true);
    for (const each of row ? [row, ...(row.others ?? [])] : []) this.addRow(each, origin);
  }

  private addRow(row: Row, { file, lane }: EventOrigin): void {
    const table = row.table as TargetTable;
    const use: Use = this.uses.get(table.id) ?? { table, ops: new Set(), lanes: new Set(), changeLanes: new Set() };
    this.uses.set(table.id, use);
    for (const op of row.mode?.writes ?? [row.op === "truncate" && row.old ? "delete" : row.op]) use.ops.add(op);
    if (!use.lanes.has(lane) && parsePath(file).kind !== "load") use.changeLanes.add(lane);
    use.lanes.add(lane);
    use.holdsCascades ||= cascadesAreInFiles(row, this.settings.cascades);
    const doubled = this.triggers?.check(row);
    if (doubled) this.found(doubled.details);
    if (!row.mode?.addsVersions) use.rowByRow ??= this.whyRowByRow(row);
    if (row.op !== "delete" && row.op !== "truncate") this.tryValues(row, table);
  }

  private whyRowByRow(row: Row): string | undefined {
    if (row.op === "truncate") return undefined;
    const op = row.op === "upsert" ? "insert" : row.op;
    const write = { op, row, profile: this.profiles(row.table), where: row.old ?? row.values, guess: undefined };
    return triggersFiredBy(write) ? firingReason(write) : unfoldableReason(write);
  }

  /** A bad value is left out and the rest tried again, so that it hides no other. */
  private map(change: Change, file: string, isWhole: boolean): Row | undefined {
    try {
      return this.mapper.map(change, file);
    } catch (error) {
      if (!(error instanceof Halt)) throw error;
      const { code, column } = error.details;
      if (code === "unknown-table") this.unknownTables.add(change.layout);
      else if (isWhole || code === "bad-value") this.found(error.details);
      const at = code === "bad-value" ? this.cellOf(column, change) : -1;
      if (change.cells[at] === undefined) return undefined;
      const row = this.map({ ...change, cells: change.cells.with(at, undefined) }, file, false);
      return row && { ...row, op: row.op === "delete" ? row.op : "update" };
    }
  }

  private cellOf(column: string | undefined, { layout }: Change): number {
    const settings = tableSettings(layout.table, this.settings, this.catalog.defaultSchema);
    return layout.columns.findIndex(
      ({ name }) => targetColumnName(name, settings)?.toLowerCase() === column?.toLowerCase(),
    );
  }

  private tryValues({ op, values, file, change: { line } }: Row, table: TargetTable): void {
    values.forEach((value, at) => {
      const column = table.columns[at];
      if (!column || column.generated) return;
      if (typeof value === "string") {
        if (!column.accepts(value)) this.values.add(table, at, { value, file, line });
      } else if (!column.nullable && (value === null || (op !== "update" && column.omitted === "null"))) {
        // An upsert may find its row, and a trigger may fill the column.
        const isSure = (value === null || op === "insert") && !table.triggers.some((trigger) => trigger.intercepts);
        this.found({ ...lacksValue(table, column.name, value === null), file, line }, isSure);
      }
    });
  }
}

const lacksValue = (table: Table, column: string, isNull: boolean): HaltDetails => ({
  code: "constraint",
  cause: `column "${column}" of ${qualifiedName(table)} may not be NULL, and ${isNull ? "a change makes it so" : "a new row does not send it"}`,
  remedy: isNull ? "Correct the file, or let the column be NULL." : "Give the column a default, or let it be NULL.",
  table: qualifiedName(table),
  column,
});
