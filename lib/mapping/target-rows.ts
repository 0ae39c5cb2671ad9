/** One layout's way into one of its target tables: computed columns, then the filter and the values, then the mode. */
import { type Change, type Layout, qualifiedName } from "../model/change.ts";
import { Halt } from "../model/errors.ts";
import type { Row, TransactionId, Value } from "../model/row.ts";
import { Binding, type BindingContext, type Route } from "./binding.ts";
import { type ColumnChecks, filteredByAbsentColumn, refuseOtherKey, refuseWiderKey } from "./checks.ts";
import { ComputedColumns } from "./computed.ts";
import { markerOf } from "./modes.ts";
import { RowBuilder } from "./rows.ts";

interface File {
  readonly name: string;
  readonly load: boolean;
}

export class TargetRows {
  readonly binding: Binding;
  readonly builder: RowBuilder;
  readonly computed: ComputedColumns | undefined;
  private readonly mark;
  /** Set once the filter is checked. `absent` is a column of the filter that the table does not have. */
  private filter: { readonly absent: string | undefined } | undefined;

  constructor(
    layout: Layout,
    route: Route,
    context: BindingContext,
    private readonly checks: ColumnChecks,
  ) {
    this.computed = ComputedColumns.of(route.settings);
    const binding = new Binding(this.computed?.layoutOf(layout) ?? layout, route, context);
    refuseWiderKey(binding);
    this.binding = binding;
    this.builder = new RowBuilder(binding, ({ op }) =>
      checks.checkWritten(binding, op !== "update" && op !== "delete"),
    );
    this.mark = markerOf(binding);
  }

  /** The change with its computed columns. */
  extend(change: Change, file: string): Change {
    const { computed, binding, builder } = this;
    return computed?.extend(change, { file, stream: binding.context.stream }, builder.bindingOf) ?? change;
  }

  rowOf(given: Change, file: File, transaction: TransactionId): Row | undefined {
    const change = this.computed ? this.extend(given, file.name) : given;
    if (change.keyCells) refuseOtherKey(this.binding, change.cells, change.keyCells);
    let row = this.builder.filter ? this.filtered(change, file) : this.builder.build(change, file);
    if (row?.op === "truncate") row = this.ownRowsOnly(row);
    return row && this.mark ? this.mark(row, file.load, transaction) : row;
  }

  /** A name that reads as NULL can leave out every row, so that is never done in silence. */
  private filtered(change: Change, file: File): Row | undefined {
    const { binding, filter } = this.builder;
    const { op } = change;
    if (!filter || op === "delete" || op === "truncate") return this.builder.build(change, file);
    this.filter ??= { absent: this.checks.checkFilter(binding, filter) };
    const row = this.builder.build(change, file);
    const { absent } = this.filter;
    if (absent !== undefined && op !== "update" && (!row || (row.op !== op && row.op !== "insert")))
      throw filteredByAbsentColumn(binding, filter, absent);
    return row;
  }

  /** Where the key says which source a row is from, a truncate leaves the other sources' rows alone. */
  private ownRowsOnly(row: Row): Row {
    const { binding } = this;
    const marks = binding.key.flatMap((slot) => (slot?.source.computed?.fixed ? slot : []));
    if (marks.length === 0) return row;
    const old: Value[] = binding.table.columns.map(() => undefined);
    for (const slot of marks) {
      old[slot.to] = binding.value(slot, row.change.cells);
      if (typeof old[slot.to] === "string") continue;
      const table = qualifiedName(binding.table);
      const cause = `the truncate gives no value for "${slot.column?.name}", which tells its rows in ${table} from others`;
      throw new Halt({ code: "no-key", cause, remedy: 'Correct that column\'s "set".', table });
    }
    // Only a row with a mode reaches `apply/modes`, which writes such a truncate.
    return { ...row, old, mode: {} };
  }
}
