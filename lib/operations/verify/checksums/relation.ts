/** One table on one side of a comparison, and the queries that sum it up. Only keys and hashes leave the database. */

import type { Text } from "../../../apply/session.ts";
import type { Queries } from "../../../engines/database.ts";
import type { Form, VerifyPart } from "../../../engines/parts/verify.ts";
import type { Engine } from "../../../model/change.ts";
import type { Column, Table } from "../../../model/row.ts";
import type { Where } from "../where.ts";
import { isPlain } from "./forms.ts";
import { bucketSql, conditionsOf, type KeyRange, type Positions, ROWS_AT_ONCE } from "./ranges.ts";

export const LABEL_CHARACTERS = 200;

export interface Side extends Queries {
  readonly engine: Engine;
  readonly sql: VerifyPart;
}

export interface Operand {
  readonly column: Column;
  readonly form: Form;
  /** What the stream's `values` options do to the column, in SQL. */
  readonly clean?: ((value: string) => string) | undefined;
  /** For a computed column: SQL for its value, which is in its form already. */
  readonly result?: string;
}

/** A sum rather than an exclusive or, in which a doubled row would cancel itself. */
export interface Sum {
  readonly rows: number;
  readonly checksum: bigint;
}

export interface KeyedSum extends Sum {
  readonly key: readonly Text[];
}

export interface Shape {
  readonly table: Table;
  readonly operands: readonly Operand[];
  /** Indexes into `operands`: all of them, for a table with no key. */
  readonly key: readonly number[];
  readonly where?: Where | undefined;
  /** Only the rows count in which this is NULL or false. */
  readonly past?: Column | undefined;
}

export class Relation {
  private readonly from: string;
  private readonly keyOperands: readonly Operand[];
  private readonly fields: readonly string[];
  private readonly totals: string;
  private readonly positions: Positions;

  /** `judged` joins the rows that the shape's `where` keeps to their results, once `filteredWithin` has found them. */
  constructor(
    private readonly side: Side,
    private readonly shape: Shape,
    private readonly judged = "",
  ) {
    this.from = side.sql.relation(shape.table);
    this.keyOperands = shape.key.flatMap((at) => shape.operands[at] ?? []);
    this.fields = shape.operands.map((operand) => this.field(operand));
    this.totals = `COUNT(*), SUM(${this.checksum(this.fields)})`;
    const key = shape.key.map((at) => this.fields[at] as string);
    this.positions = { number: this.value(this.keyOperands[0] as Operand), hash: this.checksum(key) };
  }

  /** The least and the greatest of the key's first column. Empty if there are no rows. */
  async extremes(): Promise<bigint[]> {
    const { number } = this.positions;
    const { rows } = await this.side.query(`SELECT MIN(${number}), MAX(${number}) FROM ${this.from}`);
    return rows.flat().flatMap((value) => (value === null ? [] : BigInt(value)));
  }

  /** The same table with only the rows that its `where` keeps. Undefined if the range has too many values to judge. */
  async filteredWithin(range: KeyRange, small: boolean): Promise<Relation | undefined> {
    const { where } = this.shape;
    if (!where) return this;
    const operands = where.columns.map((column): Operand => {
      const clean = this.shape.operands.find((operand) => operand.column === column)?.clean;
      return { column, form: column.type.kind === "bits" && column.type.length === 1 ? "number" : "text", clean };
    });
    const hash = this.hash(["'where'", ...operands.map((operand) => this.field(operand))]);
    const values = [`DISTINCT ${hash}`, ...operands.map((operand) => this.formatted(operand))];
    const rows = await this.select(values, range, small ? "" : `LIMIT ${ROWS_AT_ONCE + 1}`);
    if (!small && rows.length > ROWS_AT_ONCE) return undefined;
    const { sql } = this.side;
    const literal = (text: Text) => (text === null ? "NULL" : sql.literal(text));
    const computed = [...where.computed.values()];
    const kept = rows.flatMap(([found, ...cells]) =>
      where.passes(cells) ? sql.row([`'${found}'`, ...computed.map((result) => literal(result(cells)))]) : [],
    );
    // This row matches nothing. It gives the columns their type, and the list a row.
    const blank = sql.row(["''", ...computed.map(() => literal(""))]);
    const names = ["tidegate_hash", ...[...where.computed.keys()].map((at) => `tidegate_${at}`)];
    const judged = `JOIN (VALUES ${[blank, ...kept].join(", ")}) tidegate_judged (${names}) ON tidegate_hash = ${hash}`;
    const withResults = this.shape.operands.map((operand, at) =>
      where.computed.has(at) && !this.shape.key.includes(at) ? { ...operand, result: `tidegate_${at}` } : operand,
    );
    return new Relation(this.side, { ...this.shape, operands: withResults }, judged);
  }

  async sumByBucket(range: KeyRange): Promise<[bigint, Sum][]> {
    const bucket = bucketSql(range, this.positions, this.side.sql);
    const rows = await this.select([bucket, this.totals], range, "GROUP BY 1");
    return rows.map(([at, count, sum]) => [BigInt(at as string), toSum(count, sum)]);
  }

  /** By the hash of the key. */
  async sumByKey(range: KeyRange): Promise<[bigint, KeyedSum][]> {
    const labels = this.keyOperands.map(
      (operand) => `LEFT(${this.formatted({ ...operand, form: "text" })}, ${LABEL_CHARACTERS})`,
    );
    // Grouped by its labels too, since MySQL's MIN garbles text that was converted from another character set.
    const groups = [1, ...labels.map((_, at) => at + 4)].join(", ");
    const rows = await this.select([this.positions.hash, this.totals, ...labels], range, `GROUP BY ${groups}`);
    return rows.map(([hash, count, sum, ...key]) => [BigInt(hash as string), { ...toSum(count, sum), key }]);
  }

  /** Each column's part of the checksum, for the rows whose keys have these hashes. */
  async fieldsByKey(range: KeyRange, hashes: readonly bigint[]): Promise<[bigint, readonly Text[]][]> {
    const { hash } = this.positions;
    const rows = await this.select([hash, ...this.fields], range, `AND ${hash} IN (${hashes.join(", ")})`);
    return rows.map(([found, ...fields]) => [BigInt(found as string), fields]);
  }

  private async select(list: readonly string[], range: KeyRange, rest: string) {
    const conditions = [this.current, ...conditionsOf(range, this.positions, this.side.sql)];
    const sql = `SELECT ${list.join(", ")} FROM ${this.from} ${this.judged} WHERE ${conditions.join(" AND ")} ${rest}`;
    return (await this.side.query(sql)).rows;
  }

  private get current(): string {
    const { past: column } = this.shape;
    if (!column) return "1 = 1";
    if (column.type.kind.startsWith("timestamp")) return `${this.value({ column, form: "text" })} IS NULL`;
    return `COALESCE(${this.formatted({ column, form: "number" })}, '0') = '0'`;
  }

  private value({ column, clean = String }: Operand): string {
    return clean(this.side.sql.identifier(column.name));
  }

  private formatted(operand: Operand): string {
    return operand.result ?? this.side.sql.format(this.value(operand), operand.column.type, operand.form);
  }

  /** Short, never NULL, and free of commas, so that no two rows run together into the same text. */
  private field(operand: Operand): string {
    const { form } = operand;
    const value = this.formatted(operand);
    return `COALESCE(${isPlain(form) ? value : this.side.sql.md5(value, form === "bytes" ? form : "text")}, 'N')`;
  }

  private hash(fields: readonly string[]): string {
    return this.side.sql.md5(this.side.sql.joined(fields), "text");
  }

  private checksum(fields: readonly string[]): string {
    return this.side.sql.integerOf(this.hash(fields));
  }
}

const toSum = (rows: Text | undefined, checksum: Text | undefined): Sum => ({
  rows: Number(rows),
  checksum: BigInt(checksum as string),
});
