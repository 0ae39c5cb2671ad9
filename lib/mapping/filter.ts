/**
 * A table's `where`. The target holds the rows for which it is true, so what a change does depends on where its row was and
 * where it is now. Files often leave one of those open: the change is then applied in a way that is right for both.
 */

import { asHalt, ColumnReader } from "../expression/columns.ts";
import { compile } from "../expression/compile.ts";
import type { Evaluator } from "../expression/operators.ts";
import { compare, isTrue, type Value } from "../expression/value.ts";
import { type Change, type Operation, qualifiedName } from "../model/change.ts";
import { Halt } from "../model/errors.ts";
import type { Row } from "../model/row.ts";
import type { Binding } from "./binding.ts";
import { keptResult } from "./computed.ts";
import { sourceColumnName } from "./names.ts";
import { changesKey, FULL_IMAGES, hasKey } from "./old-row.ts";

/** What a change becomes. */
export interface Effect {
  readonly op: Operation;
  readonly ifMissing?: Row["ifMissing"];
}

/** Undefined for a value that the change does not give. */
type Image = (column: FilterColumn) => Value | undefined;

interface FilterColumn {
  readonly now: ColumnReader;
  readonly before: ColumnReader;
  readonly inKey: boolean;
}

interface Scope {
  readonly change: Change;
  readonly image: Image;
  /** The result rests on a value that the image does not give. */
  open: boolean;
}

const DELETE_IF_THERE: Effect = { op: "delete", ifMissing: "skip" };
const UPDATE_IF_THERE: Effect = { op: "update", ifMissing: "skip" };

export class Filter {
  private readonly columns: FilterColumn[] = [];
  private readonly evaluate: Evaluator<Scope>;
  private readonly keyed: boolean;
  readonly what: string;

  constructor(
    private readonly where: string,
    private readonly binding: Binding,
  ) {
    // A table that a plan makes up most likely has a key in the target.
    this.keyed = binding.key.length > 0 || binding.madeUp;
    this.what = `the "where" of ${qualifiedName(binding.layout.table)}`;
    this.evaluate = compile<Scope>(where, (name) => {
      const slot = binding.get(name);
      const inKey = slot !== undefined && binding.key.includes(slot);
      const column = { now: new ColumnReader(name), before: new ColumnReader(name), inKey };
      this.columns.push(column);
      return (scope) => {
        const value = scope.image(column);
        if (value === undefined) scope.open = true;
        return value ?? null;
      };
    });
  }

  get names(): string[] {
    return this.columns.map((column) => column.now.name);
  }

  /** The name under which a reject keeps its effect. */
  get keptAs(): string {
    return `${this.binding.mode.name} ${this.where}`;
  }

  private get sourceNames(): string[] {
    return this.names.map((name) => sourceColumnName(name, this.binding.settings));
  }

  /** Undefined if the change is dropped. */
  effectOf(change: Change, before: Binding | undefined, inLoad: boolean): Effect | undefined {
    try {
      if (change.op === "truncate") return change;
      const kept = change.kept && keptResult<Effect>(change, this.keptAs, this.sourceNames, this.what);
      if (kept) return kept.value;
      // A change log has no rows to move in or out, and keeps any change that may be about a row that passes.
      if (this.binding.mode.logsChanges && (change.op === "update" || change.op === "delete"))
        return this.holds(change, (column) => this.given(column, change)) === false ? undefined : change;
      if (change.op === "delete") return this.ofDelete(change);
      return change.op === "update" ? this.ofUpdate(change, before) : this.ofNewRow(change, inLoad);
    } catch (error) {
      throw asHalt(error, this.what);
    }
  }

  private given(column: FilterColumn, change: Change): Value | undefined {
    const value = column.now.read(this.binding, change.cells);
    return value === undefined && change.layout.omitsNulls ? null : value;
  }

  private test(change: Change, image: Image): { passes: boolean; open: boolean } {
    const scope = { change, image, open: false };
    return { passes: isTrue(this.evaluate(scope)), open: scope.open };
  }

  /** Undefined if the image does not say. */
  private holds(change: Change, image: Image): boolean | undefined {
    const { passes, open } = this.test(change, image);
    return open ? undefined : passes;
  }

  private ofNewRow(change: Change, inLoad: boolean): Effect | undefined {
    const { passes, open } = this.test(change, (column) => this.given(column, change));
    if (passes) return change;
    // An upsert may replace a row that passed. A load comes before any such row.
    if (change.op === "insert" || !(this.binding.madeUp || hasKey(this.binding, change)) || inLoad) return undefined;
    return open ? UPDATE_IF_THERE : DELETE_IF_THERE;
  }

  /** Outside its key, a delete may hold filler that looks like a value. */
  private ofDelete(change: Change): Effect | undefined {
    const was = this.holds(change, (column) => (column.inKey || !this.keyed ? this.given(column, change) : undefined));
    if (was === undefined) return DELETE_IF_THERE;
    return was ? change : undefined;
  }

  private ofUpdate(change: Change, before: Binding | undefined): Effect | undefined {
    const moved = changesKey(this.binding, before, change);
    // Such an old image may come from a delete record, with its filler.
    const keyOnly = this.keyed && (moved || change.pair !== undefined);
    const old: Image = (column) => {
      if (column.inKey && !moved) return this.given(column, change);
      if (!before || !change.oldCells || (keyOnly && !column.inKey)) return undefined;
      const value = column.before.read(before, change.oldCells);
      // Some producers write NULL for an old value that the source did not log.
      return value === null && this.keyed ? undefined : value;
    };
    const was = this.holds(change, old);
    const now = this.holds(change, (column) => {
      const value = this.given(column, change);
      return value === undefined ? old(column) : value;
    });
    if (now === undefined) return this.ofUnsent(change, old);
    if (now === was) return now ? change : undefined;
    if (!now) return was ? { op: "delete" } : DELETE_IF_THERE;
    if (was === false && !this.keyed) return { op: "insert" };
    return moved || !this.keyed ? { op: "update", ifMissing: "insert" } : { op: "upsert" };
  }

  /** A column that is not sent has not changed. If none has, the row stays on its side. */
  private ofUnsent(change: Change, old: Image): Effect {
    const unchanged = (column: FilterColumn) => {
      const now = this.given(column, change);
      const was = old(column);
      if (now === undefined || now === was) return true;
      return now !== null && was !== null && was !== undefined && compare(now, was) === 0;
    };
    if (this.columns.every(unchanged)) return UPDATE_IF_THERE;
    const column = this.columns.find((each) => this.given(each, change) === undefined && old(each) === undefined)?.now
      .name;
    throw new Halt({
      code: "mapping",
      cause: `${this.what} needs column "${column}", which this update does not send`,
      remedy: `Have the producer send whole rows (${FULL_IMAGES}), or filter on columns that it always sends.`,
      column,
    });
  }
}
