import { qualifiedName, type TableName } from "../model/change.ts";
import { Halt, type HaltDetails } from "../model/errors.ts";

export const holdsNul = (name: TableName, column: string): HaltDetails => ({
  code: "bad-value",
  cause: `column "${column}" of ${qualifiedName(name)} holds a NUL character, which PostgreSQL cannot store`,
  remedy: 'Set values.nulCharacters to "strip" or "replace", or make the column bytea.',
  table: qualifiedName(name),
  column,
});

export const unlisted = (name: TableName): Halt =>
  new Halt({
    code: "mapping",
    cause: `${qualifiedName(name)} is in another database than the target's own`,
    remedy: 'List each database that the stream writes to in its "schemas", or give the table another "target".',
    table: qualifiedName(name),
  });

export const tooMany = (what: string, limit: number): Halt =>
  new Halt({
    code: "limit",
    cause: `the files name more ${what} than the limit of ${limit}`,
    remedy: "Check that names are not made from data, such as an id or a date.",
  });

/** A reader halts on an unknown table only when its file names no columns, and then nothing can create that table. */
export function explainUnnamed(halt: HaltDetails): HaltDetails {
  if (halt.code !== "unknown-table") return halt;
  const cause = `the file does not name its columns, and there is no table ${halt.table} to take them from`;
  return { ...halt, cause, remedy: 'Create the table by hand, or list its "sourceColumns" under "tables".' };
}
