/** Source names to target names. Pure, and shared by every command that honours a stream's mapping. */

import type { TableSettings } from "../config/mapping.ts";
import { type Engine, qualifiedName, type TableName } from "../model/change.ts";
import { groupBy, memoize } from "../model/collections.ts";
import { ENGINE_TRAITS } from "../model/engines.ts";
import { Halt, unlessHalt } from "../model/errors.ts";
import type { Catalog, Column, Table, TargetName } from "../model/row.ts";
import { mappingHalt } from "./halts.ts";
import { type MappingSettings, sameName, setColumns, settingsOfEntry, type TargetSettings } from "./settings.ts";

type Schemas = Pick<Catalog, "defaultSchema" | "schemas"> & Partial<Pick<Catalog, "engine">>;

const RESERVED_SCHEMA = /^(?:tidegate|pg_.*|information_schema|mysql|performance_schema|sys)$/i;

/** The item with exactly this name, or else the only one that has it in another letter case. */
export function findByName<Item>(
  items: readonly Item[],
  name: string,
  nameOf: (item: Item) => string,
  fold = (text: string) => text.toLowerCase(),
): Item | undefined {
  const exact = items.find((item) => nameOf(item) === name);
  if (exact !== undefined) return exact;
  const alike = items.filter((item) => fold(nameOf(item)) === fold(name));
  if (alike.length < 2) return alike[0];
  throw new Halt({
    code: "mapping",
    cause: `the name "${name}" could mean ${alike.map((item) => `"${nameOf(item)}"`).join(" or ")}`,
    remedy: 'Give the exact name under "tables", as its "target" or in its "columns".',
  });
}

const UTF8 = new TextEncoder();

/** A lookup cuts a long name as the engine did when it created the schema, table or column. */
function cut(name: string, engine: Engine = "postgres"): string {
  const { cutsNamesTo } = ENGINE_TRAITS[engine];
  if (cutsNamesTo === undefined || Buffer.byteLength(name) <= cutsNamesTo) return name;
  return name.slice(0, UTF8.encodeInto(name, new Uint8Array(cutsNamesTo)).read);
}

/** With its database, where it has one. */
export const fullName = (table: TableName): string =>
  table.database === undefined ? qualifiedName(table) : `${table.database}.${qualifiedName(table)}`;

export function parseTableName(text: string): TableName {
  const dot = text.indexOf(".");
  return dot < 0 ? { schema: undefined, name: text } : { schema: text.slice(0, dot), name: text.slice(dot + 1) };
}

function matchesWildcard(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.toLowerCase().split("*");
  const last = rest.pop() ?? "";
  const folded = text.toLowerCase();
  let at = folded.startsWith(first) ? first.length : -1;
  for (const part of rest) {
    const found = at < 0 ? -1 : folded.indexOf(part, at);
    at = found < 0 ? -1 : found + part.length;
  }
  return at >= 0 && at <= folded.length - last.length && folded.endsWith(last);
}

/**
 * The key of the one entry of `tables` for a source table: `database.schema.table`, else `schema.table`, else `table`,
 * else the longest wildcard. A wildcard is compared with as many parts of the name as it has.
 */
export const entryKey = (source: TableName, settings: MappingSettings, defaultSchema?: string): string | undefined =>
  entryKeys(source, settings, defaultSchema)[0];

/** That key, and then the wildcards that it overrules. */
export function entryKeys(source: TableName, { tables }: MappingSettings, defaultSchema?: string): string[] {
  const table = { ...source, schema: source.schema ?? defaultSchema };
  const [full, qualified] = [fullName(table), qualifiedName(table)];
  const keys = Object.keys(tables);
  const named = (name: string) => findByName(keys, name, String);
  const matches = (key: string) =>
    matchesWildcard(key, key.includes(".") ? qualified : source.name) ||
    (key.split(".").length > 2 && matchesWildcard(key, full));
  const wildcards = keys
    .filter((key) => key.includes("*") && matches(key))
    .sort((one, other) => other.replaceAll("*", "").length - one.replaceAll("*", "").length);
  const own = named(full) ?? named(qualified) ?? named(source.name);
  return own === undefined ? wildcards : [own, ...wildcards];
}

/** One for each of a source table's targets. */
export const settingsOfTargets = (source: TableName, settings: MappingSettings, defaultSchema?: string) =>
  settingsOfEntry(entryKey(source, settings, defaultSchema), settings);

/** Those of its first target, with `tableDefaults`. */
export const tableSettings = (source: TableName, settings: MappingSettings, defaultSchema?: string): TargetSettings =>
  settingsOfTargets(source, settings, defaultSchema)[0];

export const findSchema = (name: string, { schemas, engine }: Schemas): string | undefined =>
  findByName(schemas, cut(name, engine), String);

/** The table that `target` names, or else the source's own name. */
export function renamedTable(source: TableName, { target }: TableSettings): TableName {
  if (target === undefined) return source;
  const { schema, name } = parseTableName(target);
  return { schema, name: name.replaceAll("*", () => source.name) };
}

/** Where a source table's changes go, whether or not those tables exist. Empty if the stream skips it. */
export function targetsOf(source: TableName, stream: MappingSettings, catalog: Schemas) {
  const all = settingsOfTargets(source, stream, catalog.defaultSchema);
  return all[0].skip ? [] : all.map((settings) => ({ name: placed(source, settings, stream, catalog), settings }));
}

/** The first of them. */
export const targetTableName = (source: TableName, stream: MappingSettings, catalog: Schemas): TargetName | undefined =>
  targetsOf(source, stream, catalog)[0]?.name;

/** Those that the catalog has. Empty for a source table that the stream skips, or can no longer map. */
export function existingTargets(source: string, stream: MappingSettings, catalog: Catalog): Table[] {
  const find = ({ name }: { name: TableName }) => findTable(name, catalog) ?? [];
  return unlessHalt(() => targetsOf(parseTableName(source), stream, catalog).flatMap(find)) ?? [];
}

function placed(source: TableName, entry: TableSettings, settings: MappingSettings, catalog: Schemas): TargetName {
  const { schema: wanted = catalog.defaultSchema, name } = renamedTable(source, entry);
  const existing = findSchema(wanted, catalog);
  const refuse = (why: string, remedy = 'Under "tables", skip it or give it another "target".') =>
    mappingHalt(source, `table "${qualifiedName(source)}" ${why}`, remedy);
  if (existing === undefined && RESERVED_SCHEMA.test(wanted)) {
    throw refuse(`names the schema "${wanted}", which belongs to Tidegate or to the database`);
  }
  const ownPrefix = catalog.engine && ENGINE_TRAITS[catalog.engine].ownTablePrefix;
  if (ownPrefix && name.toLowerCase().startsWith(ownPrefix)) {
    throw refuse(
      `would be written under a name that starts with "${ownPrefix}", which Tidegate keeps for its own tables`,
    );
  }
  const schema = existing ?? (entry.target === undefined ? catalog.defaultSchema : wanted);
  if (settings.schemas?.every((allowed) => (findSchema(allowed, catalog) ?? allowed) !== schema)) {
    throw refuse(
      `would be written to the schema "${schema}", which is not among the stream's "schemas"`,
      'Add the schema to "schemas" or, under "tables", skip the table or give it another "target".',
    );
  }
  return { schema, name };
}

/** Each catalog's tables by their names in lower case, since a run looks up one for each of thousands of lanes. */
const tablesByName = memoize((tables: readonly Table[]) => groupBy(tables, (table) => table.name.toLowerCase()));

export function findTable({ schema, name }: TableName, catalog: Pick<Catalog, "tables" | "engine">): Table | undefined {
  const wanted = cut(name, catalog.engine);
  const alike = tablesByName(catalog.tables).get(wanted.toLowerCase()) ?? [];
  const inSchema = alike.filter((table) => table.schema === schema);
  return findByName(inSchema, wanted, (table) => table.name);
}

/** A source column's name in the target, before letter case is settled by `findColumn`. Null if it is dropped or masked. */
export function targetColumnName(source: string, settings: TableSettings): string | null {
  const { columns = {}, only } = settings;
  if (only?.every((name) => !sameName(name, source))) return null;
  const [, name = source] = findByName(Object.entries(columns), source, ([each]) => each) ?? [];
  return name === null || setColumns(settings).some((each) => sameName(each.name, name)) ? null : name;
}

/** For a key column that is masked, the `set` column that stands for it. */
export const keyColumnName = (source: string, settings: TableSettings): string | undefined =>
  targetColumnName(source, settings) ??
  setColumns(settings).find(({ reads }) => reads.some((read) => sameName(read, source)))?.name;

export function sourceColumnName(target: string, { columns = {} }: TableSettings): string {
  const renamed = Object.entries(columns).filter((entry): entry is [string, string] => entry[1] !== null);
  return findByName(renamed, target, ([, name]) => name)?.[0] ?? target;
}

const underscored = (name: string) => name.trim().toLowerCase().replace(/\s+/g, "_");

/** As a last resort a heading such as `Order Note` means `order_note`. */
export function columnNamed(name: string, { columns }: Pick<Table, "columns">): Column | undefined {
  const nameOf = (each: Column) => each.name;
  const engine = columns[0]?.type.native?.engine;
  return (
    findByName(columns, name, nameOf) ??
    findByName(columns, cut(name, engine), nameOf) ??
    findByName(columns, cut(underscored(name), engine), nameOf, underscored)
  );
}

/** That column's index, or -1. */
export function findColumn(name: string, table: Pick<Table, "columns">): number {
  const column = columnNamed(name, table);
  return column ? table.columns.indexOf(column) : -1;
}

/** The column that a source column is written to. Undefined if the mapping leaves it out, or the target lacks it. */
export function targetColumn(source: string, { table, settings }: { table?: Table; settings: TableSettings }) {
  const name = targetColumnName(source, settings);
  return table && name !== null ? columnNamed(name, table) : undefined;
}
