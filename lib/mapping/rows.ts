/** Turns the changes of one layout into rows. */
import { type Change, type Layout, qualifiedName } from "../model/change.ts";
import { Halt } from "../model/errors.ts";
import type { Row, Value } from "../model/row.ts";
import { Binding } from "./binding.ts";
import { type Effect, Filter } from "./filter.ts";
import { changesKey, FULL_IMAGES, oldOfDelete, oldOfLeaver, oldOfUpdate } from "./old-row.ts";

const NO_VALUES: readonly Value[] = [];
const APPEND: Effect = { op: "insert" };
const MOVE: Effect = { op: "update", ifMissing: "insert" };

export class RowBuilder {
  readonly filter: Filter | undefined;
  private readonly oldBindings = new WeakMap<Layout, Binding>();
  private admitted = false;

  /** `admit` checks the columns. It is called when values are first written, and may halt. */
  constructor(
    readonly binding: Binding,
    private readonly admit: (change: Change) => void,
  ) {
    const { where } = binding.settings;
    this.filter = where === undefined ? undefined : new Filter(where, binding);
  }

  /** The old image goes to the same table, under the same key. */
  before({ oldLayout }: Change): Binding | undefined {
    return oldLayout && this.bindingOf(oldLayout);
  }

  bindingOf = (layout: Layout): Binding => {
    if (layout === this.binding.layout) return this.binding;
    let old = this.oldBindings.get(layout);
    if (!old) {
      old = new Binding(layout, this.binding, this.binding.context);
      this.oldBindings.set(layout, old);
    }
    return old;
  };

  build(change: Change, file: { readonly name: string; readonly load: boolean }): Row | undefined {
    const { binding } = this;
    const before = this.before(change);
    let effect: Effect | undefined = this.filter ? this.filter.effectOf(change, before, file.load) : change;
    if (effect === undefined) return undefined;
    let values = NO_VALUES;
    let old: Value[] | undefined;
    if (binding.mode.logsChanges) {
      values = this.logged(change, before);
      effect = APPEND;
    } else if (effect.op === "delete") {
      if (!binding.madeUp)
        old = change.op === "delete" ? oldOfDelete(binding, change) : oldOfLeaver(binding, before, change);
    } else if (effect.op !== "truncate") {
      const written = this.values(change);
      if (effect.op === "upsert" && before && changesKey(binding, before, change)) effect = MOVE;
      if (change.op === "update" && !binding.madeUp) effect = this.entering(effect, change, written);
      if (effect.op === "update" && !binding.madeUp) old = oldOfUpdate(binding, before, change, written);
      values = written;
    }
    const ifMissing = effect === change ? undefined : effect.ifMissing;
    return { op: effect.op, table: binding.table, values, old, ifMissing, change, fields: binding, file: file.name };
  }

  /** All that the change gives of its row. An update may give its key only in the old image. */
  private logged(change: Change, before: Binding | undefined): Value[] {
    const values = this.values(change);
    for (const slot of before && change.pair === undefined ? before.written : []) {
      if (values[slot.to] === undefined && !slot.source.computed)
        values[slot.to] = before?.value(slot, change.oldCells ?? []);
    }
    return values;
  }

  private values(change: Change): Value[] {
    if (!this.admitted) this.admit(change);
    this.admitted = true;
    return this.binding.values(change.cells);
  }

  /**
   * An update that may bring its row into the filter has to give the whole row. One that does not stays an update,
   * which the target applies if it has the row, and halts on if it has not.
   */
  private entering(effect: Effect, change: Change, values: Value[]): Effect {
    if (effect.op === "update" && effect.ifMissing !== "insert") return effect;
    const { binding } = this;
    const before = this.before(change);
    const mayBeFiller = change.pair !== undefined || changesKey(binding, before, change);
    for (const slot of before && !mayBeFiller ? before.written : []) {
      if (values[slot.to] !== undefined) continue;
      const value = before?.value(slot, change.oldCells ?? []);
      values[slot.to] = binding.key.length > 0 ? (value ?? undefined) : value;
    }
    const missing = binding.table.columns.find(
      (column, index) => values[index] === undefined && binding.fromSource(column),
    );
    if (!missing) return effect;
    if (effect.op !== "insert") return { op: "update" };
    const table = qualifiedName(binding.table);
    throw new Halt({
      code: "mapping",
      cause: `the update brings a row into ${this.filter?.what} without its column "${missing.name}"`,
      remedy: `Have the producer send whole rows (${FULL_IMAGES}). If the source has no such column, list the table's "sourceColumns".`,
      table,
      column: missing.name,
    });
  }
}
