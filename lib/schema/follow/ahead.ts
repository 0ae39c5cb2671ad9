/** A target that was migrated by hand may be several changes ahead of the record that the stream has reached. */
import type { SourceEntry } from "../../commit/transaction.ts";
import { targetColumn } from "../../mapping/names.ts";
import { sameName } from "../../mapping/settings.ts";
import { type Ddl, type Layout, qualifiedName, type TableName } from "../../model/change.ts";
import type { Shapes } from "./shapes.ts";

/** A table, or one of its columns. */
interface Subject {
  readonly table: TableName;
  readonly column?: string | undefined;
}

const sameTable = (one: TableName, other: TableName) => sameName(qualifiedName(one), qualifiedName(other));

const same = (one: Subject | undefined, other: Subject) =>
  one !== undefined && sameTable(one.table, other.table) && one.column?.toLowerCase() === other.column?.toLowerCase();

const has = (shapes: Shapes, { table, column }: Subject) =>
  shapes.destinations(table).some((to) => (column === undefined ? to.table : targetColumn(column, to)));

/** The name that a change frees, and the one that it takes. */
function moveOf(ddl: Ddl): { from?: Subject; to?: Subject } {
  const { table } = ddl;
  switch (ddl.action) {
    case "create-table":
      return { to: { table } };
    case "drop-table":
      return { from: { table } };
    case "rename-table":
      return { from: { table }, to: { table: ddl.to } };
    case "add-column":
      return { to: { table, column: ddl.column.name } };
    case "drop-column":
      return { from: { table, column: ddl.name } };
    case "rename-column":
      return { from: { table, column: ddl.name }, to: { table, column: ddl.to } };
    default:
      return {};
  }
}

/** Its name after the changes, or undefined if they drop it. */
function lastName(subject: Subject, changes: readonly Ddl[]): Subject | undefined {
  let now: Subject | undefined = subject;
  for (const { from, to } of changes.map(moveOf)) {
    if (now && same(from, now)) now = to;
    else if (now && same(from, { table: now.table })) now = to && { table: to.table, column: now.column };
  }
  return now;
}

/**
 * The old name is in use again after the later changes, so that the target has it proves nothing. What does is a name
 * that only the last shape has, or one that only the first has. After a plain swap there is neither.
 */
function isPast(ddl: Ddl, from: Subject, later: readonly Ddl[], shapes: Shapes): boolean {
  const last = lastName(from, [ddl, ...later]);
  const moves = [ddl, ...later].map(moveOf);
  const successor = moves.find(({ to }) => same(to, from));
  if (!successor) return false;
  const wasFree = (name: Subject) =>
    !same(moves.find((move) => same(move.from, name) || same(move.to, name))?.from, name);
  if (last) return same(last, from) || (wasFree(last) && has(shapes, last));
  return (
    successor.from !== undefined && shapes.destinations(successor.from.table).length > 0 && !has(shapes, successor.from)
  );
}

/** What is left of a change, once the `later` ones are counted in and the target is taken to have them. */
export function remainderOf(ddl: Ddl, later: readonly Ddl[], shapes: Shapes): Ddl | undefined {
  const { from } = moveOf(ddl);
  if (from) return isPast(ddl, from, later, shapes) ? undefined : ddl;
  if (ddl.action === "change-key") {
    const last = later.findLast((each) => each.action === "change-key" && sameTable(each.table, ddl.table));
    return last?.action === "change-key" ? { ...last, replaces: true } : ddl;
  }
  if (ddl.action !== "add-column" && ddl.action !== "change-column") return ddl;
  const last = lastName({ table: ddl.table, column: ddl.column.name }, later);
  if (ddl.action === "change-column") return last && ddl;
  return last && (same(last, { table: ddl.table, column: ddl.column.name }) || !has(shapes, last)) ? ddl : undefined;
}

function relaid(layout: Layout, { from, to }: ReturnType<typeof moveOf>): Layout | undefined {
  if (!from || !sameTable(from.table, layout.table)) return layout;
  if (from.column === undefined) return to && { ...layout, table: { ...layout.table, ...to.table } };
  const isIt = (name: string) => name.toLowerCase() === from.column?.toLowerCase();
  const columns = layout.columns.map((each) =>
    isIt(each.name) ? { ...each, ...(to?.column ? { name: to.column } : { optional: true }) } : each,
  );
  return {
    ...layout,
    columns,
    ...(layout.key && { key: layout.key.map((name) => (isIt(name) && to?.column) || name) }),
  };
}

/**
 * A halt comes before a whole source transaction. Once its SQL is run, the rows that come before a rename or a drop in
 * that transaction have names which the target no longer has, so they are given the later ones.
 */
export function inLaterNames(entries: SourceEntry[], ddl: Ddl, shapes: Shapes): SourceEntry[] {
  const move = moveOf(ddl);
  if (!move.from || has(shapes, move.from) || shapes.destinations(ddl.table).length === 0) return entries;
  const layouts = new Map<Layout, Layout | undefined>();
  const renamed = (layout: Layout) => layouts.get(layout) ?? layouts.set(layout, relaid(layout, move)).get(layout);
  return entries.map((entry) => {
    if (entry.kind !== "change") return entry;
    const { change } = entry;
    const layout = renamed(change.layout);
    if (!layout) return { ...entry, kind: "filtered" };
    return { ...entry, change: { ...change, layout, oldLayout: change.oldLayout && renamed(change.oldLayout) } };
  });
}
