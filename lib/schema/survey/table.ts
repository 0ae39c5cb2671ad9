/** What the files say of one target table. */

import type { TableSettings } from "../../config/mapping.ts";
import { LIMITS } from "../../formats/limits.ts";
import { keyColumnName, targetColumnName } from "../../mapping/names.ts";
import { sourceMarks } from "../../mapping/settings.ts";
import { type Cell, type Change, type Layout, qualifiedName } from "../../model/change.ts";
import type { FilePosition } from "../../model/events.ts";
import type { TargetName } from "../../model/row.ts";
import { modeOf } from "../../modes/index.ts";
import { tooMany } from "../halts.ts";
import { ColumnSurvey, type Observer, type SurveyContext } from "./column.ts";
import { type ChosenKey, type Image, KeySurvey } from "./key.ts";

interface Bound {
  readonly columns: readonly { readonly from: number; readonly column: ColumnSurvey; readonly observe: Observer }[];
  readonly indexes: ReadonlyMap<string, number>;
}

export class TableSurvey {
  readonly columns: ColumnSurvey[] = [];
  readonly keys: KeySurvey;
  readonly formats = new Set<string>();
  /** Some of its columns came with no type. */
  untyped = false;
  /** The column that numbers the rows of a new history or change log. */
  sequence: string | undefined;
  /** The columns that no source column feeds, which say nothing of the source's key. */
  private readonly added = new Set<string>();
  private settings: TableSettings = {};
  private configuredKey: readonly string[] | undefined;
  private readonly bound = new WeakMap<Layout, Bound>();
  private readonly newLayouts = new WeakSet<Layout>();
  private readonly oldLayouts = new WeakSet<Layout>();

  constructor(
    readonly name: TargetName,
    readonly first: FilePosition,
    private readonly context: SurveyContext,
  ) {
    this.keys = new KeySurvey(name.name, context.budget);
  }

  /** For a layout that comes with no row, as in a control record. */
  describe(layout: Layout, settings: TableSettings, at: FilePosition): void {
    for (const { column } of this.bind(layout, settings, at).columns) column.written = true;
  }

  add(change: Change, settings: TableSettings, file: string): void {
    const { op, layout, cells, oldLayout, oldCells, line } = change;
    const at = { file, line };
    const row = this.bind(layout, settings, at);
    const old = oldLayout && this.bind(oldLayout, settings, at);
    if (op === "delete" && !modeOf(settings).logsChanges) this.noteOldRow(layout, row);
    else if (!this.newLayouts.has(layout)) {
      this.newLayouts.add(layout);
      this.describe(layout, settings, at);
    }
    if (old) this.noteOldRow(oldLayout, old);
    this.keys.add(change, observed(row, cells), old && observed(old, oldCells ?? []), file);
  }

  key(): ChosenKey {
    const { logsChanges, versionKey = [] } = modeOf(this.settings);
    if (logsChanges) return { columns: versionKey, guess: undefined };
    const key = this.sourceKey();
    return key.columns.length > 0 ? { ...key, columns: [...key.columns, ...versionKey] } : key;
  }

  /** For a history, the columns that find a row's current version without reading its earlier ones. */
  currentVersionIndex({ columns }: ChosenKey): string[] {
    const { versionKey, past } = modeOf(this.settings);
    return versionKey && past ? columns.map((name) => (name === versionKey[0] ? past : name)) : [];
  }

  private sourceKey(): ChosenKey {
    const configured = this.configuredKey;
    if (configured) return { columns: configured.map((name) => this.find(name)?.name ?? name), guess: undefined };
    const key = this.keys.choose(this.columns.length - this.added.size, this.formats.has("wal2json"));
    return key.columns.length === 0
      ? key
      : { ...key, columns: [...new Set([...sourceMarks(this.settings), ...key.columns])] };
  }

  private addModeColumns(settings: TableSettings, at: FilePosition): void {
    this.settings = settings;
    const { columns, sequence, past } = modeOf(settings);
    this.sequence = sequence;
    this.keys.needed ||= past !== undefined;
    for (const { name, kind } of columns) {
      if (this.find(name)) continue;
      const column = new ColumnSurvey(name, at, this.context);
      column.observer({ name, type: { kind } });
      column.written = name !== sequence;
      this.added.add(name);
      this.admit(column);
    }
  }

  private noteOldRow(layout: Layout, { indexes }: Bound): void {
    if (this.oldLayouts.has(layout)) return;
    this.oldLayouts.add(layout);
    this.keys.oldRowGave([...indexes.keys()], layout.omitsNulls === true);
  }

  /** By exact name, or else in another letter case, unless `others` has a column of just that name. */
  private find(name: string, others: readonly (string | null)[] = []): ColumnSurvey | undefined {
    const folded = name.toLowerCase();
    return (
      this.columns.find((column) => column.name === name) ??
      this.columns.find((column) => column.name.toLowerCase() === folded && !others.includes(column.name))
    );
  }

  private bind(layout: Layout, settings: TableSettings, at: FilePosition): Bound {
    const known = this.bound.get(layout);
    if (known) return known;
    const names = layout.columns.map(({ name, optional, computed }) =>
      optional ? null : (computed?.name ?? targetColumnName(name, settings)),
    );
    const columns = layout.columns.flatMap((source, from) => {
      const name = names[from];
      if (typeof name !== "string") return [];
      const column = this.find(name, names) ?? new ColumnSurvey(name, at, this.context);
      if (!this.columns.includes(column)) this.admit(column);
      if (source.computed?.reads.length === 0) this.added.add(column.name);
      this.untyped ||= source.type === undefined && !source.computed;
      return [{ from, column, observe: column.observer(source) }];
    });
    this.addModeColumns(settings, at);
    const fromSource = columns.filter(({ column }) => !this.added.has(column.name));
    const bound = { columns, indexes: new Map(fromSource.map(({ from, column }) => [column.name, from])) };
    this.bound.set(layout, bound);
    this.learnKey(layout, settings);
    this.keys.begin([...bound.indexes.keys()]);
    return bound;
  }

  private admit(column: ColumnSurvey): void {
    if (this.columns.length === LIMITS.columns) throw tooMany(`columns of ${qualifiedName(this.name)}`, LIMITS.columns);
    this.columns.push(column);
  }

  private learnKey(layout: Layout, settings: TableSettings): void {
    const mapped = (name: string) => keyColumnName(name, settings);
    this.configuredKey =
      settings.key?.map((name) => this.find(name)?.name ?? mapped(name) ?? name) ?? this.configuredKey;
    const named = (layout.key ?? []).map((name) => this.find(mapped(name) ?? "")?.name);
    if (named.length > 0 && named.every((name) => name !== undefined)) this.keys.named = [...new Set(named)];
  }
}

function observed({ columns, indexes }: Bound, cells: readonly Cell[]): Image {
  for (const { from, observe } of columns) {
    const cell = cells[from];
    if (cell !== null && cell !== undefined) observe(cell);
  }
  return (column) => cells[indexes.get(column) ?? -1];
}
