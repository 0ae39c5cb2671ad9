/**
 * Works out a table's versions in memory. However often a row changes, the table then gets one statement that ends
 * the versions which it had, and one that adds the new ones.
 */
import { parseMoment } from "../../expression/moment.ts";
import type { Catalog, HistoryMode, Row, TransactionId, Value } from "../../model/row.ts";
import { plainUtcTime } from "../../values/parse-dates.ts";
import type { Dialect, Values } from "../dialect.ts";
import type { TargetTable } from "../facts.ts";
import { rowExists } from "../halts.ts";
import type { Statement } from "../session.ts";
import { derived, type Expansion, keyOnly, withNulls } from "./expansion.ts";
import { carriedOver, currentVersions, idOf, likenessOf, type StoredRows } from "./stored.ts";

/** Past this many rows of one source transaction, the versions that it wrote are recognised by time and not by key. */
const MOST_REMEMBERED = 100_000;

interface Added {
  readonly row: Row;
  readonly values: Value[];
  dropped: boolean;
}

/** The versions that a source transaction has written. It may go on in a later chunk or commit, and replace them. */
export interface OwnVersions {
  readonly transaction: TransactionId | undefined;
  readonly keys: Map<string, Values>;
}

const isIncomplete = (own: OwnVersions | undefined, { transaction }: Row): boolean =>
  transaction?.resumed === true ||
  (own !== undefined && own.transaction === transaction && own.keys.size >= MOST_REMEMBERED);

/** With a unique key of just the row's key and `validFrom`, source transactions with one commit time must share a version. */
const hasOneVersionAtATime = ({ uniques, key }: TargetTable, { validFrom }: HistoryMode): boolean =>
  uniques.some(
    ({ plain, columns }) =>
      plain && columns.includes(validFrom) && columns.every((at) => at === validFrom || key.includes(at)),
  );

function isAfter(time: Value, than: Value): boolean {
  if (time === than) return false;
  if (!time || !than) return true;
  const [plain, plainThan] = [plainUtcTime(time), plainUtcTime(than)];
  if (plain && plainThan && plain[10] === plainThan[10]) {
    // Times of one form sort as text, which saves parsing them, unless one may be the other with more zeros.
    const start = plain.slice(0, plainThan.length);
    if (start > plainThan) return true;
    if (start < plainThan) return false;
  }
  const [one, other] = [parseMoment(time), parseMoment(than)];
  return !one || !other || one.compare(other) > 0;
}

export class Versions {
  readonly #ended: Row[] = [];
  readonly #added: Added[] = [];
  /** Those of them that are current, by key. */
  readonly #open = new Map<string, Added>();
  readonly #oneAtATime: boolean;
  #last: TransactionId | undefined;

  constructor(
    private readonly table: TargetTable,
    private readonly mode: HistoryMode,
    private readonly stored: StoredRows,
    private readonly own: OwnVersions | undefined,
    private readonly expansion: Expansion,
  ) {
    this.#oneAtATime = hasOneVersionAtATime(table, mode);
  }

  add(row: Row): void {
    const { table, stored } = this;
    const subject = idOf(table, row.old ?? row.values);
    const before = stored.get(subject);
    this.#last = row.transaction;
    if (!this.expansion.admits(row, before !== undefined)) return;
    let start = this.#end(row, subject);
    if (row.old) for (const current of [stored, this.#open]) current.delete(subject);
    if (row.op === "delete") return;
    const id = row.old ? idOf(table, row.values) : subject;
    if (row.old && likenessOf(table, row.old) !== likenessOf(table, row.values)) {
      if (before && stored.has(id)) throw rowExists(row, this.expansion.profiles(table));
      start = this.#end(row, id);
    }
    const values = carriedOver(row, before);
    values[this.mode.validFrom] = start;
    const added = { row, values, dropped: false };
    this.#added.push(added);
    this.#open.set(id, added);
    stored.set(id, values);
  }

  /** The inserts have no key, so that one which collides with an ended version fails rather than overwrites it. */
  rows(catalog: Catalog): Row[] {
    const keyless = catalog.withKey(this.table, []);
    const kept = this.#added.filter(({ dropped }) => !dropped);
    return this.#ended.concat(kept.map(({ row, values }) => derived(row, "insert", withNulls(row, values), keyless)));
  }

  /** To call once the rows are written. */
  ownVersions(): OwnVersions {
    const own =
      this.own && this.own.transaction === this.#last ? this.own : { transaction: this.#last, keys: new Map() };
    for (const [id, { row, values }] of this.#open) {
      if (row.transaction === this.#last && own.keys.size < MOST_REMEMBERED) own.keys.set(id, keyOnly(row, values));
    }
    return own;
  }

  /** Ends the key's current version, if it has one, and returns when the next one starts. The caller replaces it. */
  #end(row: Row, id: string): Value {
    const { validFrom, validTo } = this.mode;
    const time = row.values[validFrom];
    const current = this.stored.get(id);
    if (!current) return time;
    const added = this.#open.get(id);
    const start = current[validFrom];
    const isLater = isAfter(time, start);
    const wroteIt = added
      ? added.row.transaction === row.transaction
      : this.own?.transaction === row.transaction && this.own?.keys.has(id) === true;
    const replaces = wroteIt || (!isLater && (this.#oneAtATime || (!added && isIncomplete(this.own, row))));
    // No version ends before it starts, even where the source's clock or a load's time says so.
    const end = isLater && !replaces ? time : start;
    if (added) {
      added.dropped = replaces;
      added.values[validTo] = end;
    } else {
      const key = keyOnly(row, current);
      if (!replaces) key[validTo] = end;
      this.#ended.push(derived(row, replaces ? "delete" : "update", key, currentVersions(this.table, validTo), "skip"));
    }
    return end;
  }
}

/** Ends every current version, after removing those that would never have been seen. */
export function historyTruncate(
  row: Row,
  mode: HistoryMode,
  own: OwnVersions | undefined,
  { set }: Dialect,
): Statement[] {
  const { validFrom, validTo } = mode;
  const table = row.table as TargetTable;
  const time = row.values[validFrom] as string;
  const scope = keyOnly(row, row.old ?? []);
  const where = scope.with(validTo, null);
  const written = own && own.transaction === row.transaction ? [...own.keys.values()] : [];
  const inScope = written.filter((key) => scope.every((value, at) => value === undefined || value === key[at]));
  const byTime = hasOneVersionAtATime(table, mode) || isIncomplete(own, row);
  return [
    ...(inScope.length > 0 ? [set.delete(currentVersions(table, validTo), inScope)] : []),
    ...(byTime ? [set.deleteWhere(table, where, { column: validFrom, value: time })] : []),
    set.updateWhere(table, where, keyOnly(row, []).with(validTo, time), validFrom),
  ];
}
