/** What a reject keeps of a change: Tidegate's own format, with its values decoded and its omitted NULLs written. */
import type { TableSettings } from "../config/mapping.ts";
import { positionOf } from "../expression/built-ins.ts";
import { type Cell, type Change, JsonText, type Kept, type Layout } from "../model/change.ts";
import { BadValue, Halt } from "../model/errors.ts";
import { formatBytes } from "../values/bytes.ts";
import type { Binding, Slot } from "./binding.ts";
import { fullName, sourceColumnName, targetColumnName } from "./names.ts";
import type { TargetRows } from "./target-rows.ts";

export interface KeptChange {
  /** The original record or, if that has a masked or dropped column, the change without it. */
  readonly record: string;
  /** The change as one line, and then any `Kept` as another. Undefined if a value cannot be decoded. */
  readonly replay: string | undefined;
}

type Member = readonly [name: string, cell: Cell];

function jsonOf(cell: Cell): string {
  if (cell instanceof Uint8Array) return JSON.stringify(formatBytes(cell));
  // In JSON a line break can only be white space.
  return cell instanceof JsonText ? cell.text.replace(/[\r\n]/g, " ") : JSON.stringify(cell);
}

function objectOf(members: readonly Member[]): string {
  const sent = members.filter(([, cell]) => cell !== undefined);
  return `{${sent.map(([name, cell]) => `${JSON.stringify(name)}:${jsonOf(cell)}`).join(",")}}`;
}

/** A cell that would not survive as one line of JSON is written as the target reads it. */
function replayable(slot: Slot, cells: readonly Cell[]): Cell {
  const cell = slot.decoded(cells);
  const kind = slot.column?.type.kind;
  const changes =
    cell instanceof JsonText
      ? kind !== "array" && /[\r\n]/.test(cell.text)
      : cell instanceof Uint8Array !== (kind === "binary");
  return changes && slot.column && cell ? slot.column.encode(cell) : cell;
}

function boundMembers(binding: Binding, cells: readonly Cell[], keyOnly: boolean): Member[] {
  const member = (slot: Slot): Member => [slot.source.name, replayable(slot, cells)];
  if (keyOnly && binding.key.length > 0) return binding.key.flatMap((slot) => (slot ? [member(slot)] : []));
  const kept = binding.slots.filter((slot) => {
    if (slot.source.computed) return false;
    const isUnknown = !slot.column && !slot.source.optional;
    if (isUnknown && slot.source.decoder && binding.unknown.includes(slot.source.name)) refuseUntyped(cells[slot.from]);
    return slot.column || isUnknown;
  });
  const omitted = binding.table.columns.filter((_, index) => binding.blank[index] === null);
  return [...kept.map(member), ...omitted.map(({ name }): Member => [sourceColumnName(name, binding.settings), null])];
}

function refuseUntyped(cell: Cell): void {
  if (cell !== null && cell !== undefined) throw new BadValue("has no target column to say how it is read", "Add it.");
}

function unboundMembers({ columns }: Layout, cells: readonly Cell[]): Member[] {
  return columns.flatMap(({ name, decoder, optional }, index): Member[] => {
    if (optional) return [];
    if (decoder) refuseUntyped(cells[index]);
    return [[name, cells[index]]];
  });
}

/** The change without its `withheld` columns. There are no `targets` where a table is missing. */
function lineOf(change: Change, targets: readonly TargetRows[], withheld: readonly string[]): string {
  const { op, tx, layout, cells, oldLayout, oldCells } = change;
  const keyFindsRow = targets.every(
    ({ binding: { settings }, computed }) => !computed && !settings.where && !settings.newerWins,
  );
  const image = (of: Layout, given: readonly Cell[], old: boolean) => {
    const bindings = targets.map(({ builder, computed }) => builder.bindingOf(computed?.layoutOf(of) ?? of));
    const members = bindings.flatMap((binding) => boundMembers(binding, given, old && keyFindsRow));
    const once = new Map((targets.length > 0 ? members : unboundMembers(of, given)).toReversed());
    return new JsonText(objectOf([...once].toReversed().filter(([name]) => !withheld.includes(name))));
  };
  const needsTime = targets.some(({ binding, computed }) => computed || binding.mode.needsTime);
  const members: Member[] = [
    ["op", op],
    ["tx", tx],
    ["time", needsTime || targets.length === 0 ? change.time : undefined],
    ["table", fullName(layout.table)],
  ];
  if (oldLayout && oldCells) members.push(["before", image(oldLayout, oldCells, true)]);
  if (op === "delete") members.push(["before", image(layout, cells, true)]);
  else if (op !== "truncate") members.push(["after", image(layout, cells, false)]);
  return objectOf(members);
}

/** What the expressions made of the change, since they cannot read a withheld column again. */
function resultsOf(change: Change, file: string, target: TargetRows): [string, unknown][] {
  const { computed, builder } = target;
  const extended = target.extend(change, file);
  const results: [string, unknown][] = computed?.keep(extended) ?? [];
  if (!builder.filter) return results;
  const effect = builder.filter.effectOf(extended, builder.before(extended), false);
  const ifMissing = effect === extended ? undefined : effect?.ifMissing;
  return [...results, [builder.filter.keptAs, { value: effect && { op: effect.op, ifMissing } }]];
}

/** `settings` are those of each of the table's targets. A column is withheld if none of them gets it as it is. */
export function keptChange(
  change: Change,
  file: string,
  settings: readonly TableSettings[],
  targets: readonly TargetRows[],
): KeptChange {
  const names = new Set([...change.layout.columns, ...(change.oldLayout?.columns ?? [])].map(({ name }) => name));
  const withheld = [...names].filter((name) => settings.every((each) => targetColumnName(name, each) === null));
  // A record can hold more than its change does, such as the old values of a row or the text of its statement.
  const hides = settings.some(({ only, set, columns = {} }) => only || set || Object.values(columns).includes(null));
  const bare = JSON.stringify({ op: change.op, table: fullName(change.layout.table) });
  let line: string | undefined;
  try {
    line = lineOf(change, targets, withheld);
    if (!hides) return { record: String(change.record), replay: line };
    const results = withheld.length > 0 ? targets.flatMap((target) => resultsOf(change, file, target)) : [];
    const kept: Kept = { position: positionOf(change), withheld, results: Object.fromEntries(results) };
    return { record: line, replay: `${line}\n${JSON.stringify(kept)}` };
  } catch (error) {
    if (!(error instanceof BadValue || error instanceof Halt)) throw error;
    return { record: hides ? (line ?? bare) : String(change.record), replay: undefined };
  }
}
