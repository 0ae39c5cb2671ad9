import { createHash } from "node:crypto";
import { keyedTables, type TargetCatalog } from "../../../apply/facts.ts";
import { faultOf, mustRun, type Result, type Session, type Text } from "../../../apply/session.ts";
import { groupBy } from "../../../model/collections.ts";
import { OWN_PREFIX } from "../../../model/engines.ts";
import { UsageError } from "../../../model/errors.ts";
import { literal, tableName } from "../quote.ts";
import { verbatim } from "../statement.ts";
import { createdOf, showCreate, stampOf, triggersOf, triggersWhere } from "./definition.ts";
import { GRANT_QUERIES, hasRight } from "./grants.ts";
import {
  columnsIn,
  foreignKeysIn,
  indexesIn,
  referrersIn,
  routinesIn,
  SCHEMAS,
  type TableRow,
  tablesIn,
} from "./sql.ts";
import { type TableRows, tablesOf } from "./table.ts";

/** The table was dropped meanwhile, or the user has rights to only some of its columns. */
const OUT_OF_REACH = ["1142", "1146"];

const read = (session: Session, queries: readonly string[]) => mustRun(session, queries.map(verbatim));

function byTable<Row>(result: Result | undefined): (id: string) => Row[] {
  const groups = groupBy(result?.rows ?? [], (row) => tableName(row[0] as string, row[1] as string));
  return (id) => (groups.get(id) ?? []) as Row[];
}

/**
 * A server's other databases are out of reach unless the stream names them. Otherwise a capture of `shop`, applied
 * to a copy on the same server, would be written to `shop` itself.
 */
async function readSchemas(session: Session, named: readonly string[]) {
  const [{ rows } = { rows: [] }] = await read(session, [SCHEMAS]);
  const defaultSchema = rows.find(([, isDefault]) => isDefault === "1")?.[0];
  if (!defaultSchema) throw new UsageError("The database URL must name a database of yours, and not one of MySQL's.");
  const wanted = new Set(named.map((name) => name.toLowerCase()));
  const all = rows.map(([name]) => name as string);
  const schemas = all.filter((name) => name === defaultSchema || wanted.has(name.toLowerCase()));
  return { defaultSchema, schemas, list: schemas.map(literal).join() };
}

/** Undefined for each table that cannot be shown. */
async function showAll(session: Session, tables: readonly TableRow[]): Promise<(Result | undefined)[]> {
  let shown: (Result | undefined)[] = [];
  while (shown.length < tables.length) {
    const rest = tables.slice(shown.length).map(([schema, name]) => verbatim(showCreate(schema, name)));
    const { results, error } = await session.send(rest);
    if (error && !OUT_OF_REACH.includes(error.diagnosis.state)) throw faultOf(error);
    shown = shown.concat(results, error ? [undefined] : []);
  }
  return shown;
}

async function readDefinitions(session: Session, list: string) {
  const [listed, found] = await read(session, [tablesIn(list), triggersWhere(`event_object_schema IN (${list})`)]);
  const rows = ((listed?.rows ?? []) as TableRow[]).filter(([, name]) => !name.toLowerCase().startsWith(OWN_PREFIX));
  const shown = await showAll(session, rows);
  const triggers = byTable<Text[]>(found);
  const tables = rows.flatMap(([schema, name, engine], at) => {
    const id = tableName(schema, name);
    const definition = { created: createdOf(shown[at]), triggers: triggersOf(triggers(id)) };
    return shown[at] ? [{ id, schema, name, engine, ...definition }] : [];
  });
  const hash = createHash("sha256");
  for (const table of tables) hash.update(table.id + stampOf(table));
  return { tables, version: hash.digest("hex") };
}

export async function readCatalog(session: Session, named: readonly string[]): Promise<TargetCatalog> {
  const { defaultSchema, schemas, list } = await readSchemas(session, named);
  // No snapshot covers DDL. The definitions are read first, so a change after them shows as one.
  const { tables, version } = await readDefinitions(session, list);
  const queries = [columnsIn, indexesIn, foreignKeysIn, referrersIn].map((query) => query(list));
  const [routines, ...results] = await read(session, [routinesIn(list), ...GRANT_QUERIES, ...queries]);
  const [grants, details] = [results.slice(0, GRANT_QUERIES.length), results.slice(GRANT_QUERIES.length)];
  const of = details.map((result) => byTable(result));
  const rows = tables.map((table) => {
    const [columns, indexes, foreignKeys, referrers] = of.map((rowsOf) => rowsOf(table.id));
    // To a user without this right, every table seems to have no triggers.
    const triggersSeen = hasRight(grants, "TRIGGER", table.schema, table.name);
    return { ...table, columns, indexes, foreignKeys, referrers, triggersSeen } as TableRows;
  });
  return {
    engine: "mysql",
    version,
    defaultSchema,
    schemas,
    tables: tablesOf(rows, new Map(routines?.rows as [string, string][])),
    suspendsForeignKeys: true,
    deferrable: false,
    withKey: keyedTables(),
  };
}

export async function catalogVersion(session: Session, named: readonly string[]): Promise<string> {
  return (await readDefinitions(session, (await readSchemas(session, named)).list)).version;
}
