import type { TargetTable } from "../../../apply/facts.ts";
import { qualifiedName } from "../../../model/change.ts";
import type { Database } from "../../database.ts";
import type { CounterState, TargetCounter } from "../../parts/cutover.ts";
import type { PostgresTable } from "../catalog/table.ts";
import { identifier } from "../quote.ts";

export const FOREIGN_KEYS = `
  SELECT n.nspname, c.relname, o.conname, pn.nspname, p.relname, CASE WHEN p.relkind = 'r' THEN 'ONLY ' END,
    (o.confmatchtype = 'f')::int, a.attname, pa.attname, ' COLLATE ' || nullif(pa.attcollation, 0)::regcollation
  FROM pg_constraint o CROSS JOIN unnest(o.conkey, o.confkey) WITH ORDINALITY k (own, theirs, place)
  JOIN pg_class c ON c.oid = o.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
  JOIN pg_class p ON p.oid = o.confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace
  JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.oid, k.own)
  JOIN pg_attribute pa ON (pa.attrelid, pa.attnum) = (p.oid, k.theirs)
  WHERE o.contype = 'f' AND o.conparentid = 0 ORDER BY 1, 2, 3, k.place`;

/** Each sequence, with the columns that own it or take it as their whole default. */
const SEQUENCES = String.raw`
  SELECT format('%I.%I', n.nspname, c.relname), n.nspname, s.seqincrement, s.seqmin, s.seqmax, a.attrelid, a.attname
  FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid JOIN pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN LATERAL (
    SELECT refobjid, refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid
      AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i')
      AND NOT EXISTS (SELECT FROM pg_attrdef WHERE adrelid = refobjid AND adnum = refobjsubid)
    UNION SELECT adrelid, adnum FROM pg_depend JOIN pg_attrdef d ON classid = 'pg_attrdef'::regclass AND objid = d.oid
    WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid
      AND pg_get_expr(adbin, adrelid) ~ '^\(*nextval\(.*::regclass\)(\)::[\w (),]+)?$'
  ) used (relation, place) ON true
  LEFT JOIN pg_attribute a ON a.attrelid = used.relation AND a.attnum = used.place
  WHERE c.relpersistence <> 't' AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype = 'e')
  ORDER BY 1, 6, 7`;

interface Sequence {
  readonly name: string;
  readonly schema: string;
  readonly increment: bigint;
  /** Where it stops, at the end towards which it counts. */
  readonly end: bigint;
  readonly users: { readonly table: TargetTable; readonly column: string }[];
}

async function advance(database: Database, sequence: Sequence, dryRun: boolean): Promise<CounterState> {
  const { name, increment, end, users } = sequence;
  if (users.length === 0) return { outcome: "unused" };
  // Multiplied by this, a sequence that counts down compares like one that counts up.
  const sign = increment > 0n ? 1n : -1n;
  const furthest = users.map(({ table, column }) => {
    const value = `${sign > 0n ? "max" : "min"}(${identifier(column)})`;
    return `(SELECT ceil(${value}::numeric * ${sign}) FROM ${(table as PostgresTable).only})`;
  });
  const { rows } = await database.transaction(async ({ query }) => {
    await query("SET LOCAL row_security = off");
    return query(`SELECT last_value, is_called::int, greatest(${furthest.join(", ")}) FROM ${name}`);
  });
  const [last, called, reached] = (rows[0] ?? []).map((value) => (value === null ? undefined : BigInt(value)));
  const due = (last ?? 0n) + (called ? increment : 0n);
  const behind = reached !== undefined && reached >= due * sign;
  // Whole increments only, so that a sequence of odd numbers stays odd.
  const steps = behind ? (reached - due * sign + increment * sign - 1n) / (increment * sign) + 1n : 0n;
  const next = due + steps * increment;
  if (next * sign > end * sign) {
    return { outcome: "failed", problem: `it ends at ${end}, and has no value left. Raise its limit` };
  }
  if (behind && !dryRun) await database.query("SELECT setval($1, $2)", [name, String(next - increment)]);
  return { outcome: behind ? "advanced" : "ahead", next: String(next) };
}

export async function findCounters(database: Database, tables: readonly TargetTable[]): Promise<TargetCounter[]> {
  const sequences = new Map<string, Sequence>();
  for (const row of (await database.query(SEQUENCES)).rows) {
    const [name = "", schema = "", step = "", least = "", most = "", id, column = ""] = row as readonly string[];
    const increment = BigInt(step);
    const end = BigInt(increment > 0n ? most : least);
    const sequence = sequences.get(name) ?? { name, schema, increment, end, users: [] };
    sequences.set(name, sequence);
    const table = tables.find((each) => each.id === id);
    const kind = table?.columns.find((each) => each.name === column)?.type.kind;
    if (table && (kind === "integer" || kind === "decimal")) sequence.users.push({ table, column });
  }
  return [...sequences.values()]
    .filter(({ schema, users }) => users.length > 0 || tables.some((table) => table.schema === schema))
    .map((sequence) => ({
      name: sequence.name,
      columns: sequence.users.map(({ table, column }) => `${qualifiedName(table)}.${column}`),
      advance: (dryRun) => advance(database, sequence, dryRun),
    }));
}
