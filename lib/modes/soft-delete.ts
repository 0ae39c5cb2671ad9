/** A delete is an update of one flag, and an insert an upsert, so most changes need no look at the table. */
import type { Values } from "../apply/dialect.ts";
import type { TargetTable } from "../apply/facts.ts";
import { unsentColumn } from "../apply/keys.ts";
import { type BoundMode, derived, keyOnly, withNulls } from "../apply/modes/expansion.ts";
import { carriedOver } from "../apply/modes/stored.ts";
import type { ColumnNames, Mode, ModeTarget } from "./mode.ts";

export const softDelete = ({ deleted = "_deleted" }: ColumnNames): Mode => ({
  columns: [{ name: deleted, kind: "boolean" }],
  past: deleted,
  keepsRemoved: true,
  bind: (target) => bind(target, target.column(deleted, ["boolean", "integer", "bits"])),
});

/** Only the change itself decides, so that any batching gives the same result. */
const needsStored: NonNullable<BoundMode["needsStored"]> = (row, onConflict) =>
  onConflict === "halt" ||
  (row.op === "update" && (row.ifMissing === "skip" || (row.old !== undefined && unsentColumn(row) !== undefined)));

const isSet = (flag: Values[number]) => typeof flag === "string" && !/^(?:f|false|0+)$/.test(flag);

function bind({ table, newerWins, stamp }: ModeTarget, deleted: number): BoundMode {
  const [yes = "", no = ""] = [true, false].map((flag) => table.columns[deleted]?.encode(flag));
  return {
    writes: ["insert", "update"],
    needsStored,
    reads: { column: deleted, unsent: (row) => row.old !== undefined },
    mark(values, { op, change }) {
      const removes = op === "delete" || op === "truncate";
      if (removes) stamp(values, change);
      values[deleted] = removes ? yes : no;
    },
    expand(row, stored, expansion) {
      const isLive = stored !== undefined && !isSet(stored[deleted]);
      if (needsStored(row, expansion.onConflict) && !expansion.admits(row, isLive)) return [];
      if (row.op === "insert") return [derived(row, "upsert", withNulls(row, row.values))];
      if (!row.old) return [row];
      const marked = keyOnly(row, row.old);
      if (row.op === "delete") {
        for (const [at, value] of row.values.entries()) if (value !== undefined) marked[at] = value;
        // Or a change from between the row's version and the delete's would bring the row back.
        if (newerWins !== undefined) marked[newerWins] ??= row.old[newerWins] ?? undefined;
      }
      marked[deleted] = yes;
      const mark = derived(row, "update", marked, row.table, "skip");
      return row.op === "delete" ? [mark] : [mark, derived(row, "upsert", carriedOver(row, stored))];
    },
    // A row from before the table had this mode may have NULL for its flag.
    truncate: (row, { set }) =>
      [no, null].map((flag) =>
        set.updateWhere(row.table as TargetTable, keyOnly(row, row.old ?? []).with(deleted, flag), row.values),
      ),
  };
}
