/** Binds a table's `mode` and `newerWins` to its columns, and gives each row what `apply/modes` will need of it. */
import type { BoundMode } from "../apply/modes/expansion.ts";
import { qualifiedName } from "../model/change.ts";
import { Halt, type HaltCode, unlessHalt } from "../model/errors.ts";
import type { Row, TransactionId, Value } from "../model/row.ts";
import type { ModeTarget } from "../modes/mode.ts";
import { type Binding, Slot } from "./binding.ts";
import { mappingHalt } from "./halts.ts";
import { findColumn, targetColumnName } from "./names.ts";
import { missingKey } from "./old-row.ts";

/** What some producers put in a delete's columns that may not be NULL. */
const FILLER = /^(?:|0(?:\.0*)?|1970-01-01(?:[ T]00:00:00[.0]*(?:Z|\+00(?::00)?)?)?)$/;

function addedColumn({ table, mode, slots }: Binding, name: string, kinds: readonly string[]): number {
  const at = findColumn(name, table);
  const subject = `column "${name}" of ${qualifiedName(table)}, which mode "${mode.name}" writes,`;
  const refuse = (code: HaltCode, problem: string, remedy: string) =>
    new Halt({
      code,
      cause: `${subject} ${problem}`,
      remedy: `${remedy}, or name another in the table's "modeColumns".`,
      table: qualifiedName(table),
      column: name,
    });
  if (at < 0) throw refuse("unknown-column", "is not there", "Add it (`tidegate schema` prints the SQL)");
  if (slots.some(({ to }) => to === at)) throw refuse("mapping", "is also in the source", 'Rename that in "columns"');
  if (kinds.includes(table.columns[at]?.type.kind ?? "")) return at;
  throw refuse("mapping", `is not a ${kinds[0]}`, "Change its type");
}

function newerWinsColumn({ table, settings, mode }: Binding): number | undefined {
  const name = settings.newerWins;
  if (!name || mode.logsChanges) return undefined;
  const found = [name, targetColumnName(name, settings) ?? name].map((each) => findColumn(each, table));
  const at = found.find((each) => each >= 0);
  if (at !== undefined) return at;
  const cause = `the "newerWins" column "${name}" is not in ${qualifiedName(table)}`;
  throw mappingHalt(table, cause, 'Correct the table\'s "newerWins", or set it to null.', name);
}

const targetOf = (binding: Binding, newerWins: number | undefined): ModeTarget => ({
  table: binding.table,
  newerWins,
  column: (name, kinds) => addedColumn(binding, name, kinds),
  encoder(at) {
    const slot = new Slot({ name: "" }, 0, binding.table.columns[at], at, binding.context);
    return (text) => binding.value(slot, [text]);
  },
  stamp(values, { cells }) {
    for (const slot of binding.written) {
      if (slot.source.computed?.reads.length === 0 && !binding.key.includes(slot))
        values[slot.to] = binding.value(slot, cells);
    }
  },
});

/** The key of a delete, and its value for `newerWins` if it has one. */
function withVersion(binding: Binding, { old, change }: Row, newerWins: number | undefined): Row["old"] {
  const slot = binding.written.find(({ to }) => to === newerWins);
  if (!slot || binding.key.includes(slot)) return old;
  const value = unlessHalt(() => binding.value(slot, change.cells));
  return FILLER.test(value ?? "") ? old : old?.with(slot.to, value);
}

/** Undefined where rows go to the table as they are. */
export function markerOf(binding: Binding) {
  const { name, bind, logsChanges } = binding.mode;
  if (binding.madeUp || (!bind && !binding.settings.newerWins)) return undefined;
  const newerWins = newerWinsColumn(binding);
  const mode: BoundMode = { newerWins, ...bind?.(targetOf(binding, newerWins)) };
  if (binding.key.length === 0 && !logsChanges) {
    const [setting, table] = [bind ? `mode "${name}"` : "newerWins", qualifiedName(binding.table)];
    const cause = `${setting} needs the key of the source's rows, and none is known for ${table}`;
    throw new Halt({ code: "no-key", cause, remedy: 'Declare its "key" under "tables".', table });
  }
  return (row: Row, inLoad: boolean, transaction: TransactionId): Row => {
    const { op, table, ifMissing, change, fields, file } = row;
    const removes = op === "delete" || op === "truncate";
    const values = removes ? table.columns.map(() => undefined) : (row.values as Value[]);
    mode.mark?.(values, row, inLoad);
    if (!removes && bind) {
      for (const at of table.key) if (typeof values[at] !== "string") throw missingKey(binding, change, at);
    }
    const old = op === "delete" ? withVersion(binding, row, newerWins) : row.old;
    return { op, table, values, old, ifMissing, change, fields, file, mode, transaction };
  };
}
