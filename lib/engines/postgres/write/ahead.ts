/** Has the server check what Tidegate would have checked in its answer. */
import type { AheadStatements } from "../../../apply/dialect.ts";
import type { Statement } from "../../../apply/session.ts";

const WRITES = /^(?:INSERT|UPDATE|DELETE) /;

/** Plain SQL cannot raise an error, but a cast can, and the server's log then shows the text. */
function expecting({ sql, params = [], prepare }: Statement, count: number): Statement {
  return {
    sql: `WITH counted AS (${sql}${WRITES.test(sql) ? " RETURNING 1" : ""})
      SELECT ('Tidegate will send this again, as it did not expect a row count of ' || count(*))::int
      FROM counted HAVING count(*) <> $${params.length + 1}::int8`,
    params: [...params, String(count)],
    prepare,
  };
}

/** A setting is rolled back with its transaction, so it names the last trip that succeeded. */
const FOLLOW = `SELECT set_config('tidegate.trip', $2, false)
  WHERE $1::text IS NULL OR current_setting('tidegate.trip', true) = $1`;

export const aheadStatements: AheadStatements = {
  expecting,
  follow: (last, trip) => expecting({ sql: FOLLOW, params: [last ?? null, trip], prepare: true }, 1),
};
