import { placeholders } from "../../apply/session.ts";
import type { ColumnType } from "../../model/change.ts";
import { OWN_PREFIX } from "../../model/engines.ts";
import type { Column, Table } from "../../model/row.ts";
import {
  type ColumnDefinition,
  type DdlDialect,
  hasDecimal,
  isCount,
  type TypeLimits,
  tableSql,
  type Widths,
} from "../../schema/dialect.ts";
import type { MysqlTable } from "./catalog/table.ts";
import { identifier, literal, OPAQUE } from "./quote.ts";
import { labelsIn } from "./types/text.ts";

const NAME_LENGTH = 64;
const KEY_BYTES = 3072;
const CHARACTER_BYTES = 4;
/** So many columns of varchar(255) still fit in a row's 65,535 bytes. */
const MAX_VARCHARS = 60;
/** Under any other collation, keys that differ in case, accents or trailing spaces would be one. */
const COLLATION = "utf8mb4_0900_bin";
const INTEGERS = new Map([
  [8, "tinyint"],
  [16, "smallint"],
  [24, "mediumint"],
  [32, "int"],
]);

const limits: TypeLimits = {
  maxPrecision: 65,
  maxScale: 30,
  unconstrainedDecimal: false,
  // Its JSON type reorders members and rounds numbers, and it has none of the others.
  lossless: [],
  storesNul: true,
  dates: /^\d{4}-.*(?<! BC)$/,
  times: /^-?(?:[0-7]?\d?\d|8[0-2]\d|83[0-8]):[\d:.]+$/,
};

function characters(length: number | undefined, { keyWidth, tableWidth }: Widths): string {
  if (keyWidth === 0) return isCount(length, 255) && tableWidth <= MAX_VARCHARS ? `varchar(${length})` : "longtext";
  const max = Math.floor(KEY_BYTES / CHARACTER_BYTES / keyWidth);
  return `varchar(${isCount(length, max) ? length : max})`;
}

function typeSql(type: ColumnType, widths: Widths): string {
  const { keyWidth } = widths;
  switch (type.kind) {
    case "text":
      return characters(type.length, widths);
    case "uuid":
      return characters(36, widths);
    case "integer":
      return `${INTEGERS.get(type.length ?? 64) ?? "bigint"}${type.unsigned ? " unsigned" : ""}`;
    case "decimal":
      return hasDecimal(type, limits) ? `decimal(${type.precision}, ${type.scale})` : characters(undefined, widths);
    case "float":
      // MySQL prints only six digits of a float.
      return "double";
    case "boolean":
    case "date":
      return type.kind;
    case "time":
      return "time(6)";
    case "timestamp":
    case "timestamptz":
      // The type timestamp ends in 2038.
      return "datetime(6)";
    case "binary":
      return keyWidth === 0 ? "longblob" : `varbinary(${Math.floor(KEY_BYTES / keyWidth)})`;
    case "bits":
      return isCount(type.length, 64) && type.native?.engine !== "postgres"
        ? `bit(${type.length})`
        : characters(undefined, widths);
    case "json":
      return type.native?.engine === "mysql" && keyWidth === 0 ? "json" : characters(undefined, widths);
    default:
      return characters(undefined, widths);
  }
}

const column = ({ name, type, nullable, comment }: ColumnDefinition) =>
  `${name} ${type}${nullable ? "" : " NOT NULL"}${comment ? ` COMMENT '${comment}'` : ""}`;

/** A table that someone else made may have any character set. */
const collated = (definition: ColumnDefinition) =>
  column(
    /text|varchar/.test(definition.type)
      ? { ...definition, type: `${definition.type} COLLATE ${COLLATION}` }
      : definition,
  );

/** These take a default only as an expression. */
const LARGE = /text|blob|json/;
const NULLABILITY = new RegExp(`${OPAQUE.source}|( (?:NOT |DEFAULT )?NULL\\b)`, "g");

const linesOf = (table: Table): string[] =>
  (JSON.parse((table as MysqlTable).stamp ?? '[""]')[0] as string).split("\n");

/** MODIFY drops whatever it does not repeat, such as a collation, a default or a comment. */
function changeColumn(
  table: Table,
  column: Column,
  { type, nullable }: { type?: string; nullable: boolean },
): string[] {
  const name = identifier(column.name);
  const declared = column.type.native?.name ?? "";
  const start = `  ${name} ${declared}`;
  const line = linesOf(table).find((each) => each.startsWith(start));
  const sql = tableSql(table, ddl);
  const becomesText = column.type.kind !== "text" && /char|text/.test(type ?? "");
  if (line === undefined || becomesText) {
    return ddl.changeType(sql, { name, nullable, type: type ?? typeSql(column.type, { keyWidth: 0, tableWidth: 1 }) });
  }
  let rest = line
    .slice(start.length)
    .replace(/,$/, "")
    .replace(NULLABILITY, (found, word) => (word ? "" : found));
  if (LARGE.test(type ?? "")) rest = rest.replace(/ DEFAULT ('(?:[^'\\]|\\.|'')*')/, " DEFAULT ($1)");
  if (/time/.test(type ?? "")) rest = rest.replace(/CURRENT_TIMESTAMP(?:\(\d\))?/g, "CURRENT_TIMESTAMP(6)");
  return [`ALTER TABLE ${sql} MODIFY COLUMN ${name} ${type ?? declared}${rest}${nullable ? " NULL" : " NOT NULL"}`];
}

/** A list of labels does not take the hexadecimal text that `literal` makes of a backslash. */
const labelSql = (label: string) => `'${label.replace(/['\\]/g, "$&$&")}'`;

export const ddl: DdlDialect = {
  limits,
  maxColumns: 1017,
  caseSensitive: false,
  schemasAreDatabases: true,
  commitsDdl: true,
  sequenceType: "bigint AUTO_INCREMENT UNIQUE",
  tableOptions: ` ENGINE = InnoDB COLLATE = ${COLLATION}`,
  quote: identifier,
  // A PostgreSQL source formats these differently. Its times come in UTC.
  literal(text, { kind }) {
    if (kind === "boolean") return /^[t1]/.test(text) ? "1" : "0";
    if (kind === "binary" && /^\\x[\da-f]*$/.test(text)) return `X'${text.slice(2)}'`;
    return literal(kind === "timestamptz" ? text.replace(/\+00$/, "") : text);
  },
  normalize: (name) => name,
  nameProblem(name, kind) {
    if (kind === "table" && name.toLowerCase().startsWith(OWN_PREFIX)) return "starts like those of Tidegate's own";
    if (/^$|\s$|[^\P{Cc}\n]|[\u2028\u2029\u202a-\u202e\u2066-\u2069\p{Surrogate}\u{10000}-\u{10ffff}]/u.test(name)) {
      return "is empty, ends in a space, or has a character that MySQL cannot be given";
    }
    return name.length > NAME_LENGTH ? `is longer than MySQL's ${NAME_LENGTH} characters` : undefined;
  },
  // A key takes no long text, and choosing a length for it would narrow the column.
  canBeKey: ({ type }) => !/^\w*(?:text|blob)\b/.test(type.native?.name ?? ""),
  type: typeSql,
  column,
  addColumn(table, definition, fill) {
    const add = `ALTER TABLE ${table} ADD COLUMN ${collated(definition)}`;
    return [fill ? `${add} DEFAULT ${LARGE.test(definition.type) ? `(${fill})` : fill}` : add];
  },
  changeType: (table, definition) => [`ALTER TABLE ${table} MODIFY COLUMN ${collated(definition)}`],
  changeColumn,
  labelsOf: ({ type: { native } }) =>
    native?.engine === "mysql" && /^(?:enum|set)\(/.test(native.name) ? labelsIn(native.name) : undefined,
  addLabels(table, column, labels) {
    const all = [...new Set([...labels, ...(ddl.labelsOf(column) ?? [])])];
    const type = `${column.type.native?.name.split("(")[0]}(${all.map(labelSql)})`;
    return changeColumn(table, column, { type, nullable: column.nullable });
  },
  renameTable: (from, to) => [`RENAME TABLE ${tableSql(from, ddl)} TO ${tableSql(to, ddl)}`],
  copyTable: (from, to) => `CREATE TABLE ${tableSql(to, ddl)} LIKE ${tableSql(from, ddl)}`,
  dropKey: (table) =>
    linesOf(table).some((line) => line.startsWith("  PRIMARY KEY")) ? "DROP PRIMARY KEY" : undefined,
  setComment: () => [],
  readComments: (prefix, schemas) => ({
    sql: `SELECT table_schema, table_name, column_name, column_comment FROM information_schema.columns
      WHERE table_schema IN ${placeholders(1, schemas.length, 2)} AND column_comment LIKE CONCAT($1, '%')`,
    params: [prefix, ...schemas],
  }),
  lock: "SELECT GET_LOCK('tidegate.ddl', 30)",
  unlock: "SELECT RELEASE_LOCK('tidegate.ddl')",
};
