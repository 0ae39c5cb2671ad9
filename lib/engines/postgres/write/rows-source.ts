/** Many rows in one statement, which travel as one array for each column. */
import type { Values } from "../../../apply/dialect.ts";
import type { PostgresTable } from "../catalog/table.ts";
import { arrayLiteral } from "../quote.ts";
import { columnAt, inView } from "./row-sql.ts";

/** A loop, because `map` is compiled too late to help in a function that runs once for a batch. */
function columnOf(rows: readonly Values[], at: number): Values {
  const values = new Array<Values[number]>(rows.length);
  for (let index = 0; index < rows.length; index++) values[index] = rows[index]?.[at];
  return values;
}

/** The rows as a subquery `v`, which grows a column for each that is asked of it. */
export class Source {
  readonly params: string[] = [];
  readonly #arrays = new Map<string, string>();
  #hasPlace = false;
  #matchesIndex = false;

  constructor(
    private readonly table: PostgresTable,
    private readonly rows: readonly Values[],
  ) {}

  /**
   * Told of some hundred rows, the planner would read a whole table of thousands, which is slower than looking each up.
   * It takes an array from a subquery for ten rows. So ask for this after `keyMatch`.
   */
  get sql(): string {
    const hidesCount = this.#matchesIndex;
    const lists = [...this.#arrays].map(
      ([name, array]) => `unnest(${hidesCount ? `(SELECT ${array})` : array}) AS ${name}`,
    );
    const places = `generate_series(1, ${this.rows.length})`;
    if (this.#hasPlace) lists.push(`${hidesCount ? `unnest(ARRAY(SELECT ${places}))` : places} AS place`);
    return `(SELECT ${lists.join(", ")}) v`;
  }

  value(at: number): string {
    const { cast, listable } = columnAt(this.table, at);
    const name = this.#add(`c${at}`, listable ? cast : "text", () => arrayLiteral(columnOf(this.rows, at)));
    return listable ? name : `${name}::${cast}`;
  }

  /** The value, or that of table `t` in a row that does not send it. */
  valueOrOld(at: number): string {
    if (this.rows.every((row) => row[at] !== undefined)) return this.value(at);
    const flags = () => `{${this.rows.map((row) => (row[at] === undefined ? "f" : "t"))}}`;
    const sent = this.#add(`sent${at}`, "bool", flags);
    return `CASE WHEN ${sent} THEN ${this.value(at)} ELSE t.${columnAt(this.table, at).sql} END`;
  }

  place(): string {
    this.#hasPlace = true;
    return "v.place";
  }

  keyMatch(): string {
    const { uniques, key } = this.table;
    this.#matchesIndex = uniques.some(({ plain, columns }) => plain && columns.every((at) => key.includes(at)));
    return equal(this.table, "t", key, (at) => this.value(at)) + inView(this.table, "t.");
  }

  #add(name: string, type: string, list: () => string): string {
    if (!this.#arrays.has(name)) this.#arrays.set(name, `$${this.params.push(list())}::${type}[]`);
    return `v.${name}`;
  }
}

export const equal = (table: PostgresTable, alias: string, columns: readonly number[], value: (at: number) => string) =>
  columns.map((at) => columnAt(table, at).equals(`${alias}.${columnAt(table, at).sql}`, value(at))).join(" AND ");
