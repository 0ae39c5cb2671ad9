import { placeholders } from "../../apply/session.ts";
import type { ColumnType, PartitionBound } from "../../model/change.ts";
import {
  type ColumnDefinition,
  type DdlDialect,
  hasDecimal,
  isCount,
  type TypeLimits,
  tableSql,
} from "../../schema/dialect.ts";
import type { PostgresTable } from "./catalog/table.ts";
import { literal, visibleIdentifier as quote } from "./quote.ts";
import type { PostgresColumn } from "./types/column.ts";

const NAME_BYTES = 63;
const LONGEST_VARCHAR = 10_485_760;
/** The letters of "tidegddl", as a number. */
const LOCK = 0x746964656764646cn;
/** Every table has these already. In capitals they are free, and the mapping still finds them. */
const SYSTEM_COLUMNS = /^(?:tableoid|ctid|[xc]m(?:in|ax))$/i;

/** Built-in types whose text means the same on every server. A source's own types, and money, become text. */
const OTHERS = (
  "inet,cidr,macaddr,macaddr8,xml,tsvector,tsquery,pg_lsn,oid,point,line,lseg,box,path,polygon,circle,timetz," +
  "time with time zone,int4range,int8range,numrange,daterange,tsrange,tstzrange"
).split(",");

const limits: TypeLimits = {
  maxPrecision: 1000,
  maxScale: 1000,
  unconstrainedDecimal: true,
  lossless: ["boolean", "uuid", "json", "timestamptz"],
  storesNul: false,
  dates: /^(?:\d{4}|-?infinity)/,
  times: /^(?:[01]\d|2[0-3]):|^24:00:00(?:\.0+)?$/,
};

const nativeName = ({ native }: ColumnType) =>
  native?.engine === "postgres" ? native.name.toLowerCase().replace(/\(\d+\)/, "") : "";

function integer({ length = 64, unsigned }: ColumnType): string {
  const bits = length + (unsigned ? 1 : 0);
  return bits <= 16 ? "smallint" : bits <= 32 ? "integer" : bits <= 64 ? "bigint" : "numeric(20, 0)";
}

function typeSql(type: ColumnType): string {
  switch (type.kind) {
    case "text":
      if (!isCount(type.length, LONGEST_VARCHAR)) return "text";
      return `${/^(?:character|bpchar)$/.test(nativeName(type)) ? "char" : "varchar"}(${type.length})`;
    case "integer":
      return integer(type);
    case "decimal":
      return hasDecimal(type, limits) ? `numeric(${type.precision}, ${type.scale})` : "numeric";
    case "float":
      return type.length === 32 ? "real" : "double precision";
    case "binary":
      return "bytea";
    case "bits":
      return "bit varying";
    case "json":
      // jsonb reorders members and reformats numbers.
      return nativeName(type) === "jsonb" ? "jsonb" : "json";
    case "array":
      return type.element && type.element.kind !== "array" ? `${typeSql(type.element)}[]` : "text";
    case "other":
      return OTHERS.find((name) => name === nativeName(type)) ?? "text";
    default:
      return type.kind;
  }
}

const UNINDEXABLE = /^(?:json|xml|point|line|lseg|box|path|polygon|circle)(?:\[\])?$/;

function boundSql(bound: PartitionBound): string {
  const list = (values: readonly (string | null)[], absent: string) =>
    `(${values.map((value) => (value === null ? absent : literal(value))).join(", ")})`;
  switch (bound.method) {
    case "range":
      return `FOR VALUES FROM ${list(bound.from, "MINVALUE")} TO ${list(bound.to, "MAXVALUE")}`;
    case "list":
      return `FOR VALUES IN ${list(bound.values, "NULL")}`;
    case "hash":
      return `FOR VALUES WITH (MODULUS ${bound.modulus}, REMAINDER ${bound.remainder})`;
    case "default":
      return "DEFAULT";
  }
}

const column = ({ name, type, nullable }: ColumnDefinition) => `${name} ${type}${nullable ? "" : " NOT NULL"}`;
const setComment = (table: string, { name, comment }: ColumnDefinition) =>
  `COMMENT ON COLUMN ${table}.${name} IS ${comment ? `'${comment}'` : "NULL"}`;

export const ddl: DdlDialect = {
  limits,
  maxColumns: 1600,
  caseSensitive: true,
  schemasAreDatabases: false,
  commitsDdl: false,
  sequenceType: "bigint GENERATED ALWAYS AS IDENTITY",
  tableOptions: "",
  quote,
  literal,
  normalize(name, kind) {
    if (kind === "column" && SYSTEM_COLUMNS.test(name)) return name.toUpperCase();
    // So that a query needs no quotes.
    return /^\w+$/.test(name) ? name.toLowerCase() : name;
  },
  nameProblem(name) {
    if (/^$|[\0\p{Surrogate}]/u.test(name)) return "is not one that PostgreSQL allows";
    return Buffer.byteLength(name) > NAME_BYTES ? `is longer than PostgreSQL's ${NAME_BYTES} bytes` : undefined;
  },
  canBeKey: () => true,
  type(type, { keyWidth }) {
    const sql = typeSql(type);
    return keyWidth > 0 && UNINDEXABLE.test(sql) ? "text" : sql;
  },
  column,
  addColumn(table, definition, fill) {
    const add = `ALTER TABLE ${table} ADD COLUMN ${column(definition)}`;
    // A default that stayed could refuse a later change of type.
    return fill
      ? [`${add} DEFAULT ${fill}`, `ALTER TABLE ${table} ALTER COLUMN ${definition.name} DROP DEFAULT`]
      : [add];
  },
  changeType: (table, definition) => [
    `ALTER TABLE ${table} ALTER COLUMN ${definition.name} TYPE ${definition.type}`,
    setComment(table, definition),
  ],
  changeColumn(table, column, { type, nullable }) {
    const head = `ALTER TABLE ${tableSql(table, ddl)} ALTER COLUMN ${quote(column.name)}`;
    return [
      ...(type ? [`${head} TYPE ${type}`] : []),
      ...(nullable === column.nullable ? [] : [`${head} ${nullable ? "DROP" : "SET"} NOT NULL`]),
    ];
  },
  labelsOf: (column) => (column as PostgresColumn).labels,
  addLabels(_table, column, labels) {
    const { cast, labels: present = [] } = column as PostgresColumn;
    return labels.flatMap((label, at) => {
      const next = labels.slice(at).find((each) => present.includes(each));
      if (next === label) return [];
      return `ALTER TYPE ${cast} ADD VALUE IF NOT EXISTS ${literal(label)}${next === undefined ? "" : ` BEFORE ${literal(next)}`}`;
    });
  },
  renameTable: (from, to) => [
    ...(from.schema === to.schema ? [] : [`ALTER TABLE ${tableSql(from, ddl)} SET SCHEMA ${quote(to.schema)}`]),
    ...(from.name === to.name
      ? []
      : [`ALTER TABLE ${tableSql({ ...to, name: from.name }, ddl)} RENAME TO ${quote(to.name)}`]),
  ],
  copyTable: (from, to) =>
    `CREATE TABLE ${tableSql(to, ddl)} (LIKE ${tableSql(from, ddl)} INCLUDING INDEXES INCLUDING GENERATED)`,
  dropKey(table) {
    const { primaryKey } = table as PostgresTable;
    return primaryKey && `DROP CONSTRAINT ${quote(primaryKey)}`;
  },
  partitions: {
    isPartitioned: (table) => (table as PostgresTable).partitioned,
    isPartition: (table) => (table as PostgresTable).family !== (table as PostgresTable).id,
    bound: boundSql,
  },
  setComment: (table, definition) => (definition.comment ? [setComment(table, definition)] : []),
  readComments: (prefix, schemas) => ({
    sql: `SELECT n.nspname, c.relname, a.attname, d.description FROM pg_description d
      JOIN pg_class c ON d.classoid = 'pg_class'::regclass AND c.oid = d.objoid
      JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = d.objsubid
      WHERE n.nspname IN ${placeholders(1, schemas.length, 2)} AND starts_with(d.description, $1)`,
    params: [prefix, ...schemas],
  }),
  lock: `SELECT 1 FROM pg_advisory_lock(${LOCK})`,
  unlock: `SELECT pg_advisory_unlock(${LOCK})`,
};
