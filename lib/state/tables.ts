/** One stream's rows in Tidegate's own tables, in SQL that every engine has. The engine supplies the tables' names. */
import type { Driver, Merge } from "../apply/dialect.ts";
import { placeholders, type Result, type Statement, type Text } from "../apply/session.ts";
import { Halt } from "../model/errors.ts";

const ROWS_PER_STATEMENT = 1000;

export type Field = string | number | undefined;

/** A name from a file may hold NUL, which a text column may not, so it is escaped. */
const toText = (field: Field): Text => (field === undefined ? null : String(field).replaceAll("\0", "\\u0000"));

/** Both engines give these times in UTC. */
export const isoTime = (stored: Text | undefined): string =>
  new Date(`${String(stored).replace(" ", "T").replace(/\+00$/, "")}Z`).toISOString();

export const madeByNewerRelease = (what: string): Halt =>
  new Halt({
    code: "target",
    cause: `${what} was written by a newer release of Tidegate`,
    remedy: "Upgrade Tidegate. Nothing was changed.",
  });

function inChunks<T>(items: readonly T[]): T[][] {
  const chunks: T[][] = [];
  for (let at = 0; at < items.length; at += ROWS_PER_STATEMENT) chunks.push(items.slice(at, at + ROWS_PER_STATEMENT));
  return chunks;
}

/** Throws `SqlError` if the database refuses one. */
export async function execute({ session }: Driver, statements: readonly Statement[]): Promise<readonly Result[]> {
  const { results, error } = await session.send(statements);
  if (error) throw error;
  return results;
}

/** A table that no run has created yet is not an error: the results end there. */
export async function select({ session, dialect }: Driver, statements: readonly Statement[]) {
  const { results, error } = await session.send(statements);
  if (error && error.diagnosis.state !== dialect.noSuchTable) throw error;
  return results;
}

/** Commits if `work` returns, and rolls back if it throws. */
export async function inTransaction<T>(driver: Driver, work: () => Promise<T>): Promise<T> {
  await execute(driver, [driver.dialect.begin]);
  try {
    const result = await work();
    await execute(driver, [{ sql: "COMMIT" }]);
    return result;
  } catch (error) {
    // If this fails the connection is gone, and the transaction with it.
    await execute(driver, [{ sql: "ROLLBACK" }]).catch(() => undefined);
    throw error;
  }
}

export class StreamTables {
  constructor(
    readonly driver: Driver,
    readonly stream: string,
  ) {}

  name(table: string): string {
    return this.driver.dialect.ownTable(table);
  }

  /** `$1` is the stream, and `params` follow it. */
  statement(sql: string, ...params: Field[]): Statement {
    return { sql, params: [this.stream, ...params].map(toText) };
  }

  /** The same, for one that every commit sends. */
  prepared(sql: string, ...params: Field[]): Statement {
    return { prepare: true, ...this.statement(sql, ...params) };
  }

  /** `sql` ends in `IN`. It is repeated as often as the names need. */
  among(sql: string, names: readonly string[]): Statement[] {
    return inChunks(names).map((some) => this.statement(`${sql} ${placeholders(1, some.length, 2)}`, ...some));
  }

  remove(table: string, column: string, names: readonly string[]): Statement[] {
    return this.among(`DELETE FROM ${this.name(table)} WHERE stream = $1 AND ${column} IN`, names);
  }

  /** Each row holds the rest of the key, after the stream, and then the columns. */
  merge(merge: Merge, rows: readonly (readonly Field[])[]): Statement[] {
    const texts = rows.map((row) => [this.stream, ...row].map(toText));
    return inChunks(texts).map((some) => this.driver.dialect.merge(merge, some));
  }

  /** Stores each value as JSON under its name, or removes the name if the value is undefined. */
  saveJson(table: string, key: string, column: string, values: Iterable<readonly [string, unknown]>): Statement[] {
    const [removed, kept]: [string[], Field[][]] = [[], []];
    for (const [name, value] of values) {
      if (value === undefined) removed.push(name);
      else kept.push([name, JSON.stringify(value)]);
    }
    const merge: Merge = { table, key: ["stream", key], columns: [column], existing: "replace" };
    return [...this.remove(table, key, removed), ...this.merge(merge, kept)];
  }

  async rows(statements: readonly Statement[]): Promise<Result["rows"]> {
    return (await select(this.driver, statements)).flatMap(({ rows }) => rows);
  }

  query(sql: string, ...params: Field[]): Promise<Result["rows"]> {
    return this.rows([this.statement(sql, ...params)]);
  }
}
