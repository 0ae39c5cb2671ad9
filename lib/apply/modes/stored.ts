/** The rows that some changes are about, as the target has them: one statement for each table, in one round trip. */
import type { Halt } from "../../model/errors.ts";
import type { Row, Table } from "../../model/row.ts";
import type { Channel } from "../channel.ts";
import type { Dialect, Values } from "../dialect.ts";
import type { TargetColumn, TargetTable } from "../facts.ts";
import { ambiguousKey, failedAt } from "../halts.ts";
import { fingerprintOf } from "../keys.ts";
import type { Reply, Statement } from "../session.ts";
import type { Profiles } from "../tables/profile.ts";

/** By `idOf`. A column that was not read is undefined. */
export type StoredRows = Map<string, Values>;

export const idOf = ({ key }: Table, values: Values): string =>
  key.length === 1 ? `${values[key[0] as number]}` : key.map((at) => values[at]).join("\0");

const plainly = (value: Values[number]) => value?.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trimEnd();

/** Equal for two forms of a key that the database may take as one, such as `KEY` and `key`. */
export function likenessOf(table: TargetTable, values: Values): string {
  const exact = fingerprintOf(table, table.key, values);
  if (exact !== undefined) return exact;
  const plain = values.map(plainly);
  return fingerprintOf(table, table.key, plain) ?? idOf(table, plain);
}

const currentViews = new WeakMap<Table, TargetTable>();

/** A history table's current versions, of which each key has one. Ending a version takes no unique value. */
export function currentVersions(table: Table, validTo: number): TargetTable {
  const view = currentViews.get(table) ?? { ...(table as TargetTable), uniques: [], whereNull: validTo };
  currentViews.set(table, view);
  return view;
}

/** Whether a new row takes this column from the row before it. A sequence or a unique default gives a new value instead. */
function carriesOver({ table, fields }: Row, at: number): boolean {
  const column = table.columns[at] as TargetColumn;
  const isUnique = (table as TargetTable).uniques.some(({ columns }) => columns.length === 1 && columns[0] === at);
  if (column.generated || column.omitted === "sequence" || (isUnique && column.omitted !== "null")) return false;
  return fields.fromSource?.(column) ?? true;
}

/** The row's values, and those of the row before it where it sends none. */
export const carriedOver = (row: Row, before: Values | undefined): Values[number][] =>
  row.values.includes(undefined)
    ? row.values.map((value, at) =>
        value === undefined && before?.[at] !== undefined && carriesOver(row, at) ? before[at] : value,
      )
    : row.values.slice();

export interface Lookup {
  readonly table: TargetTable;
  readonly keys: readonly { readonly row: Row; readonly values: Values }[];
  readonly columns: readonly number[];
  /** Other programs write to a `newerWins` table, so its rows stay locked from this read until the write. */
  readonly locks: boolean;
}

export class StoredReader {
  constructor(
    private readonly channel: Channel,
    private readonly dialect: Dialect,
    private readonly profiles: Profiles,
  ) {}

  /** Throws a `Halt` for a change whose key the database cannot read, or finds twice. */
  async read(byTable: ReadonlyMap<Table, Lookup>): Promise<Map<Table, StoredRows>> {
    const asked = [...byTable.values()].filter(({ keys }) => keys.length > 0);
    const { results, error } = await this.#send(asked.map((lookup) => this.#statement(lookup)));
    if (error) throw await this.#blame(asked[results.length] as Lookup, error);
    return new Map(
      [...byTable].map(([table, lookup]) => {
        const stored: StoredRows = new Map();
        for (const found of results[asked.indexOf(lookup)]?.rows ?? []) {
          const { row, values: key } = lookup.keys[Number(found[0]) - 1] as Lookup["keys"][number];
          const [id, values] = [idOf(table, key), new Array(table.columns.length).fill(undefined)];
          if (stored.has(id)) throw ambiguousKey(row, this.profiles(table));
          for (const at of table.key) values[at] = key[at];
          for (const [place, at] of lookup.columns.entries()) values[at] = found[place + 1];
          stored.set(id, values);
        }
        return [table, stored];
      }),
    );
  }

  #statement({ table, keys, columns, locks }: Lookup): Statement {
    const sought = keys.map(({ values }) => values);
    return this.dialect.set.read(table, sought, columns, locks);
  }

  async #send(statements: readonly Statement[]): Promise<Reply> {
    if (statements.length === 0) return { results: [] };
    this.channel.savepoint("reading");
    const reply = await this.channel.send(statements);
    if (reply.error) this.channel.undo("reading");
    else this.channel.release("reading");
    return reply;
  }

  /** Finds the failing key by bisection. */
  async #blame(lookup: Lookup, error: NonNullable<Reply["error"]>): Promise<Halt> {
    await this.channel.checkCatalog();
    let { keys } = lookup;
    while (keys.length > 1 && error.diagnosis.code !== "target") {
      const half = keys.slice(0, keys.length >> 1);
      const failed = (await this.#send([this.#statement({ ...lookup, keys: half })])).error;
      keys = failed ? half : keys.slice(half.length);
    }
    const { row } = keys[0] as Lookup["keys"][number];
    return failedAt(row, this.profiles(row.table), error);
  }
}
