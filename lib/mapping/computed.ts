/** A table's `set`. Its results are added to each change as further columns, which then map like the source's own. */
import type { TableSettings } from "../config/mapping.ts";
import { asHalt, ColumnReader } from "../expression/columns.ts";
import { type ChangeScope, compile } from "../expression/compile.ts";
import { Moment } from "../expression/moment.ts";
import type { Evaluator } from "../expression/operators.ts";
import { asText, type Value } from "../expression/value.ts";
import { type Cell, type Change, type Layout, qualifiedName, type SourceColumn } from "../model/change.ts";
import { memoize } from "../model/collections.ts";
import { Halt } from "../model/errors.ts";
import type { Fields } from "../model/row.ts";
import { sourceColumnName } from "./names.ts";
import { type SetColumn, sameName, setColumns } from "./settings.ts";

type Image = "row" | "old";

interface Scope extends ChangeScope {
  readonly fields: Fields;
  readonly cells: readonly Cell[];
  readonly omitsNulls: boolean;
  /** The result rests on a column that was not sent. */
  unsent: boolean;
}

export interface Origin {
  readonly file: string;
  readonly stream: string | undefined;
}

/** A source row, as expressions read it. */
export type FieldsOf = (extended: Layout) => Fields;

const cellOf = (value: Value): string | null =>
  value === null ? null : value instanceof Moment ? String(value) : asText(value);

/** What a reject kept of an expression that reads a column which it may not hold. */
export function keptResult<Result>({ kept }: Change, name: string, reads: readonly string[], what: string) {
  const withheld = kept?.withheld.find((each) => reads.some((read) => sameName(read, each)));
  if (!kept || withheld === undefined) return undefined;
  if (name in kept.results) return kept.results[name] as { readonly value?: Result };
  throw new Halt({
    code: "expression",
    cause: `${what} has changed since the reject was kept, and reads "${withheld}", which the reject does not hold`,
    remedy: "Send the change again in a new file, or read its file again with `tidegate rewind`.",
  });
}

export class ComputedColumns {
  private readonly columns: readonly (SetColumn & { readonly evaluate: Evaluator<Scope> })[];

  constructor(private readonly settings: TableSettings) {
    this.columns = setColumns(settings).map((column) => ({
      ...column,
      evaluate: compile<Scope>(column.expression, (name, asWritten) => {
        const reader = new ColumnReader(name, asWritten);
        return (scope) => {
          const value = reader.read(scope.fields, scope.cells);
          if (value === undefined && !scope.omitsNulls) scope.unsent = true;
          return value ?? null;
        };
      }),
    }));
  }

  static of(settings: TableSettings): ComputedColumns | undefined {
    return setColumns(settings).length > 0 ? new ComputedColumns(settings) : undefined;
  }

  readonly layoutOf = memoize((layout: Layout): Layout => {
    const has = (name: string) =>
      layout.columns.some((each) =>
        [name, sourceColumnName(name, this.settings)].some((one) => sameName(one, each.name)),
      );
    const added = this.columns.map(
      ({ name, expression, reads, fixed }): SourceColumn => ({
        name: `=${name}`,
        computed: { name, reads, fixed },
        // A default may mask a column that only some tables have.
        optional: reads.length > 0 && !reads.some(has),
        ...(/^\s*\$COMMIT_TIME\s*$/i.test(expression) && { type: { kind: "timestamptz" } }),
      }),
    );
    return { ...layout, columns: [...layout.columns, ...added] };
  });

  /** In an old row, which may hold filler, an expression that fails counts as not sent. So it does when `lenient`. */
  extend(change: Change, origin: Origin, fieldsOf: FieldsOf, lenient = false): Change {
    const { oldLayout, oldCells } = change;
    const layout = this.layoutOf(change.layout);
    const cells = this.results(change, "row", layout, origin, fieldsOf, lenient || change.op === "delete");
    if (!oldLayout || !oldCells) return { ...change, layout, cells };
    const old = this.layoutOf(oldLayout);
    const oldResults = this.results(change, "old", old, origin, fieldsOf, true);
    return { ...change, layout, cells, oldLayout: old, oldCells: oldResults };
  }

  /** The results in an extended change, under the names that `keptResult` is asked for. */
  keep({ cells, oldCells }: Change): [string, { value: Cell }][] {
    return this.columns.flatMap(({ expression }, at): [string, { value: Cell }][] => [
      [`row ${expression}`, { value: cells.at(at - this.columns.length) }],
      [`old ${expression}`, { value: oldCells?.at(at - this.columns.length) }],
    ]);
  }

  private results(change: Change, image: Image, layout: Layout, origin: Origin, fieldsOf: FieldsOf, lenient: boolean) {
    const cells = image === "row" ? change.cells : (change.oldCells ?? []);
    const omitsNulls = layout.omitsNulls === true && change.op !== "truncate";
    const { file, stream } = origin;
    const scope = { change, file, stream, fields: fieldsOf(layout), cells, omitsNulls, unsent: false };
    const extended = cells.slice();
    extended.length = layout.columns.length - this.columns.length;
    for (const { name, expression, reads, evaluate } of this.columns) {
      const what = () => `the "set" of "${name}" for ${qualifiedName(layout.table)}`;
      const kept = change.kept && keptResult<Cell>(change, `${image} ${expression}`, reads, what());
      scope.unsent = false;
      try {
        const cell = kept ? kept.value : cellOf(evaluate(scope));
        extended.push(scope.unsent ? undefined : cell);
      } catch (error) {
        const halt = asHalt(error, what());
        if (!(halt instanceof Halt && (lenient || scope.unsent))) throw halt;
        extended.push(undefined);
      }
    }
    return extended;
  }
}
