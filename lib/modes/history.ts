/**
 * Works out a table's versions in memory. However often a row changes, the table then gets one statement that ends
 * the versions which it had, and one that adds the new ones.
 */
import type { Dialect } from "../apply/dialect.ts";
import type { TargetTable } from "../apply/facts.ts";
import { rowExists } from "../apply/halts.ts";
import { detachedValues } from "../apply/keys.ts";
import { type BoundMode, derived, type Expansion, keyOnly, type OwnRows, withNulls } from "../apply/modes/expansion.ts";
import { carriedOver, currentVersions, idOf, likenessOf, type StoredRows } from "../apply/modes/stored.ts";
import { commitTime } from "../expression/built-ins.ts";
import { parseMoment } from "../expression/moment.ts";
import { type Change, qualifiedName } from "../model/change.ts";
import { Halt } from "../model/errors.ts";
import type { Catalog, Row, TransactionId, Value } from "../model/row.ts";
import { plainUtcTime } from "../values/parse-dates.ts";
import { detached } from "../values/text.ts";
import type { ColumnNames, Mode, ModeTarget } from "./mode.ts";

export const history = ({
  validFrom = "_valid_from",
  validTo = "_valid_to",
  sequence = "_seq",
}: ColumnNames): Mode => ({
  columns: [
    { name: validFrom, kind: "timestamptz" },
    { name: validTo, kind: "timestamptz" },
    { name: sequence, kind: "integer" },
  ],
  sequence,
  past: validTo,
  // Source transactions can share a commit time, and each has a version of its own.
  versionKey: [validFrom, sequence],
  keepsRemoved: true,
  needsTime: true,
  bind(target) {
    const time = (name: string) => target.column(name, ["timestamp", "timestamptz"]);
    const period = { validFrom: time(validFrom), validTo: time(validTo) };
    return {
      writes: ["insert", "update", "delete"],
      addsVersions: true,
      needsStored: () => true,
      reads: { column: period.validFrom, whereNull: period.validTo, unsent: () => true },
      mark: timeMarker(target, period),
      collect: (table, stored, own, expansion) => new Versions(table, period, stored, own, expansion),
      truncate: (row, dialect, own) => truncate(row, period, own, dialect),
    };
  },
});

type Period = Readonly<Record<"validFrom" | "validTo", number>>;

const TIME_SETTINGS =
  "include-timestamp in wal2json, TimestampColumnName in DMS, add.fields=source.ts_ms in flattened Debezium, " +
  '__$commit_time in SQL Server, format.timeColumn in a table of changes, "time" in Tidegate\'s JSON';

const EPOCH = "1970-01-01 00:00:00";
const LONGEST_TIME = `${EPOCH}.000000`.length;

/** With no zone, and no more digits than it needs. Most files write it so already, which saves parsing it twice. */
function utcTimeOf(change: Change): string | undefined {
  const { time = "" } = change;
  const plain = time[10] === " " ? plainUtcTime(time) : undefined;
  const isAsStored = plain && plain.length <= LONGEST_TIME && (plain === time || time.endsWith("+00"));
  return isAsStored ? plain : commitTime(change)?.toString().replace(/000$/, "");
}

function timeMarker(target: ModeTarget, { validFrom, validTo }: Period): BoundMode["mark"] {
  const encode = target.encoder(validFrom);
  let last: { readonly given: string | undefined; readonly value: Value } | undefined;
  return (values, { change }, inLoad) => {
    if (!last || change.time === undefined || change.time !== last.given) {
      const time = utcTimeOf(change) ?? (inLoad || change.op === "upsert" ? EPOCH : undefined);
      if (time === undefined) {
        const table = qualifiedName(target.table);
        const cause = `the ${change.op} has no commit time, which the history in ${table} needs`;
        throw new Halt({ code: "mapping", cause, remedy: `Have the producer write it: ${TIME_SETTINGS}.`, table });
      }
      last = { given: change.time, value: encode(time) };
    }
    values[validFrom] = last.value;
    values[validTo] = null;
  };
}

/** Past this many rows of one source transaction, the versions that it wrote are recognised by time and not by key. */
const MOST_REMEMBERED = 100_000;

interface Added {
  readonly row: Row;
  readonly values: Value[];
  dropped: boolean;
}

const isIncomplete = (own: OwnRows | undefined, { transaction }: Row): boolean =>
  transaction?.resumed === true ||
  (own !== undefined && own.transaction === transaction && own.keys.size >= MOST_REMEMBERED);

/** With a unique key of just the row's key and `validFrom`, source transactions with one commit time must share a version. */
const hasOneVersionAtATime = ({ uniques, key }: TargetTable, { validFrom }: Period): boolean =>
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

class Versions {
  readonly #ended: Row[] = [];
  readonly #added: Added[] = [];
  /** Those of them that are current, by key. */
  readonly #open = new Map<string, Added>();
  readonly #oneAtATime: boolean;
  #last: TransactionId | undefined;

  constructor(
    private readonly table: TargetTable,
    private readonly period: Period,
    private readonly stored: StoredRows,
    private readonly own: OwnRows | undefined,
    private readonly expansion: Expansion,
  ) {
    this.#oneAtATime = hasOneVersionAtATime(table, period);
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
    values[this.period.validFrom] = start;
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

  ownRows(): OwnRows {
    const own =
      this.own && this.own.transaction === this.#last ? this.own : { transaction: this.#last, keys: new Map() };
    for (const [id, { row, values }] of this.#open) {
      if (row.transaction !== this.#last || own.keys.size >= MOST_REMEMBERED) continue;
      own.keys.set(detached(id), detachedValues(values, row.table.key));
    }
    return own;
  }

  /** Ends the key's current version, if it has one, and returns when the next one starts. The caller replaces it. */
  #end(row: Row, id: string): Value {
    const { validFrom, validTo } = this.period;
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
function truncate(row: Row, period: Period, own: OwnRows | undefined, { set }: Dialect) {
  const { validFrom, validTo } = period;
  const table = row.table as TargetTable;
  const time = row.values[validFrom] as string;
  const scope = keyOnly(row, row.old ?? []);
  const where = scope.with(validTo, null);
  const written = own && own.transaction === row.transaction ? [...own.keys.values()] : [];
  const inScope = written.filter((key) => scope.every((value, at) => value === undefined || value === key[at]));
  const byTime = hasOneVersionAtATime(table, period) || isIncomplete(own, row);
  return [
    ...(inScope.length > 0 ? [set.delete(currentVersions(table, validTo), inScope)] : []),
    ...(byTime ? [set.deleteWhere(table, where, { column: validFrom, value: time })] : []),
    set.updateWhere(table, where, keyOnly(row, []).with(validTo, time), validFrom),
  ];
}
