/**
 * DDL that comes only as SQL. node-sql-parser refuses a whole statement for one clause that it does not know, and it
 * does not know many harmless ones. So a statement is cut into clauses, and it is given those that can matter.
 */
import mysql from "node-sql-parser/build/mysql.js";
import type { ColumnSpec, Ddl, TableName } from "../../model/change.ts";
import { implicitFill, inMysqlWords, type SqlDialect, typeOf } from "./column.ts";

/** The parts of the library's tree that are read. Its own types leave ALTER TABLE out. */
interface Clause {
  readonly action?: string;
  readonly column?: { readonly column: string };
  readonly old_column?: { readonly column: string };
  readonly definition?: {
    readonly dataType: string;
    readonly length?: number;
    readonly scale?: number;
    readonly suffix?: readonly string[] | null;
    readonly expr?: { readonly value: readonly { readonly value: string }[] };
  };
  readonly nullable?: { readonly type: string } | null;
  readonly default_val?: { readonly value: { readonly type: string; readonly value?: unknown } } | null;
  readonly primary_key?: unknown;
  readonly auto_increment?: unknown;
  readonly generated?: unknown;
}

const LONGEST_SQL = 1 << 20;
const QUOTED = /'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*"|`(?:[^`]|``)*`|(?:--\s|#)[^\n]*|\/\*.*?\*\//gs;
const ORACLE_QUOTED = /'(?:[^']|'')*'|"[^"]*"|--[^\n]*|\/\*.*?\*\//gs;
const ESCAPES: Record<string, string> = {
  0: "\0",
  b: "\b",
  n: "\n",
  r: "\r",
  t: "\t",
  Z: "\x1a",
  "%": "\\%",
  _: "\\_",
};
const NAME = "[^\\s.,;()]+(?: ?\\. ?[^\\s.,;()]+){0,2}";
const pattern = (source: string) => new RegExp(source.replaceAll("NAME", NAME), "i");

const NOT_A_COLUMN = "(?:constraint|index|key|unique|fulltext|spatial|foreign|check|supplemental)\\b";
/** Clauses that change no stored value and no column. */
const HARMLESS = pattern(
  `^(?:(?:add|drop|rename|modify) \\(?${NOT_A_COLUMN}|(?:add|coalesce|reorganize|analyze|optimize|rebuild|repair|remove|split) partition|` +
    "(?:alter|algorithm|lock|engine|comment|auto_increment|row_format|key_block_size|default|character|charset|collate|convert|" +
    "force|order|enable|disable|partition|with|without|stats_\\w+|compression|encryption|tablespace|move|shrink|(?:no)?logging)\\b)",
);
const PRIMARY_KEY = /^(?:add )?\(?(?:constraint (?:\S+ )?)?primary key[^(]*\(/i;
/** Words of a column's definition that say nothing of its values, and that the library does not know. */
const NOISE = / (?:(?:in)?visible|enable|(?:byte|char)(?=\))|srid \d+)(?![\w`])/gi;

/** Cuts at the commas outside brackets, and stops at a bracket that closes the list. */
function listed(text: string): string[] {
  const items = [""];
  let depth = 0;
  for (const character of text) {
    depth += Number(character === "(") - Number(character === ")");
    if (depth < 0) break;
    if (character === "," && depth === 0) items.push("");
    else items[items.length - 1] += character;
  }
  return items.map((item) => item.trim());
}

class Statement {
  /** The SQL with no comments, and with a number in place of each quoted text or name. */
  readonly text: string;
  private readonly quoted: string[] = [];

  constructor(
    sql: string,
    private readonly dialect: SqlDialect,
    private readonly schema: string | undefined,
  ) {
    const masked = sql.replace(dialect === "mysql" ? QUOTED : ORACLE_QUOTED, (found) => {
      const [quote = ""] = found;
      if (!"'\"`".includes(quote)) return " ";
      const isName = quote === (dialect === "mysql" ? "`" : '"');
      const escapes = new RegExp(`${quote}${quote}${dialect === "mysql" && !isName ? "|\\\\(.)" : "()"}`, "gs");
      const content = found
        .slice(1, -1)
        .replace(escapes, (_, next: string) => (next ? (ESCAPES[next] ?? next) : quote));
      const number = this.quoted.push(content) - 1;
      return isName ? ` \`#${number}\` ` : `'#${number}'`;
    });
    this.text = masked
      .replace(/\s+/g, " ")
      .replace(/ ?;? ?$/, "")
      .trim();
  }

  changes(): Ddl[] {
    const after = (head: string) => pattern(`^${head} ?(.*)`).exec(this.text)?.slice(1);
    const [dropped] = after("drop tables?\\b(?: if exists)?") ?? [];
    if (dropped) return listed(dropped).map((name) => ({ action: "drop-table", table: this.table(name) }));
    const [renamed] = after("rename(?: tables?)? ") ?? [];
    if (renamed && !/^user /i.test(renamed)) return listed(renamed).flatMap((pair) => this.renamed(pair));
    const [created, body = ""] = after("create table\\b(?: if not exists)? (NAME)") ?? [];
    if (created) return this.created(this.table(created), body);
    const [altered, clauses = ""] = after("alter (?:online |ignore )*table (NAME)") ?? [];
    return altered ? this.altered(this.table(altered), clauses) : [];
  }

  private word(masked: string): string {
    const number = /^[`']?#(\d+)[`']?$/.exec(masked)?.[1];
    if (number !== undefined) return this.quoted[Number(number)] ?? "";
    return this.dialect === "oracle" ? masked.toUpperCase() : masked;
  }

  private table(text: string, schema = this.schema): TableName {
    const parts = (pattern("NAME").exec(text)?.[0] ?? "").split(".").map((part) => this.word(part.trim()));
    return { schema: parts.at(-2) ?? schema, name: parts.at(-1) ?? "" };
  }

  private renamed(pair: string): Ddl[] {
    const [from, to] = pair.split(/ to /i);
    return from && to ? [{ action: "rename-table", table: this.table(from), to: this.table(to) }] : [];
  }

  private key(clause: string): string[] {
    return listed(clause.replace(PRIMARY_KEY, "")).map((part) => this.word(part.split(/[ (]/)[0] ?? ""));
  }

  private created(table: TableName, body: string): Ddl[] {
    const [, like] = pattern("^\\(? ?like (NAME)").exec(body) ?? [];
    if (like) return [{ action: "create-table", table, columns: [], key: [], like: this.table(like) }];
    const items = body.startsWith("(") ? listed(body.slice(1)) : [];
    const keys = items.filter((item) => PRIMARY_KEY.test(item));
    const clauses = items
      .filter((item) => !keys.includes(item) && !pattern(`^${NOT_A_COLUMN}`).test(item))
      .map((item) => this.parse(`add column ${item}`));
    // Rows of a table that could not be made halt as any unknown table's do.
    if (!clauses.every((clause) => clause?.definition !== undefined) || clauses.length === 0) return [];
    const columns = (clauses as Clause[]).map((clause) => this.column(clause));
    const inline = columns.filter((_, at) => clauses[at]?.primary_key).map(({ name }) => name);
    return [{ action: "create-table", table, columns, key: keys[0] ? this.key(keys[0]) : inline }];
  }

  /** A statement's clauses all name the columns as they were before it, so that it can swap two. */
  private altered(table: TableName, text: string): Ddl[] {
    const clauses = listed(text).flatMap((clause) => {
      const [, verb, list] = /^(add|modify|drop)(?: column)? ?\((.*)/i.exec(clause) ?? [];
      return list ? listed(list).map((item) => `${verb} ${item}`) : clause;
    });
    const all = clauses.flatMap((clause) => this.clause(table, clause));
    const only = <Action extends Ddl["action"]>(action: Action) =>
      all.filter((each): each is Ddl & { action: Action } => each.action === action);
    let renames = only("rename-column");
    if (renames.some(({ to }) => renames.some(({ name }) => name === to))) {
      const parked = ({ name }: { name: string }) => `tidegate_${name}`;
      const aside = renames.map((each) => ({ ...each, to: parked(each) }));
      renames = [...aside, ...renames.map((each) => ({ ...each, name: parked(each) }))];
    }
    const keys = only("change-key");
    const key = keys.find((each) => each.key.length > 0) ?? keys[0];
    return [
      ...only("unknown"),
      ...only("drop-column"),
      ...renames,
      ...only("change-column"),
      ...only("add-column"),
      ...(key ? [{ ...key, replaces: keys.some(({ replaces }) => replaces) }] : []),
      ...only("rename-table"),
    ];
  }

  private clause(table: TableName, text: string): Ddl[] {
    const keyed = (key: string[]): Ddl[] => [{ action: "change-key", table, key, replaces: key.length === 0 }];
    const unknown = (what: string): Ddl[] => [{ action: "unknown", table, what }];
    if (PRIMARY_KEY.test(text)) return keyed(this.key(text));
    if (/^drop primary key/i.test(text)) return keyed([]);
    // What follows a comma in a list of partitions is one word.
    if (HARMLESS.test(text) || !text.includes(" ")) return [];
    const [, to] = pattern("^rename (?!column )(?:to |as )?(NAME)$").exec(text) ?? [];
    const schema = this.dialect === "mysql" ? this.schema : table.schema;
    if (to) return [{ action: "rename-table", table, to: this.table(to, schema) }];
    const [, removal] = /^(drop|truncate|exchange|discard|import) (?:(?:sub)?partition|tablespace)\b/i.exec(text) ?? [];
    if (removal) return unknown(`${removal.toUpperCase()} PARTITION, whose rows the record does not give`);
    // Oracle's MODIFY may leave the type out, and then changes no value.
    if (/^modify \S+ (?:default|not|null)\b/i.test(text) && !/^modify column/i.test(text)) return [];
    const clause = this.parse(text) ?? {};
    const [name, old] = [clause.column, clause.old_column].map((each) => each && this.word(each.column));
    if (name === undefined) return unknown("a clause that cannot be read");
    if (clause.action === "drop") return [{ action: "drop-column", table, name }];
    const renames: Ddl[] =
      old === undefined || old === name ? [] : [{ action: "rename-column", table, name: old, to: name }];
    if (!clause.definition) return renames;
    const column = this.column(clause);
    const change: Ddl =
      clause.action === "add"
        ? { action: "add-column", table, column, fill: this.fill(clause, column) }
        : { action: "change-column", table, column };
    return [...renames, change, ...(clause.primary_key ? keyed([name]) : [])];
  }

  private parse(clause: string): Clause | undefined {
    const typeName = (type: string) =>
      this.dialect === "mysql" ? type.replace(/^bool$/i, "boolean") : inMysqlWords(type);
    const translated = clause
      .replace(
        /^((?:add|modify|change (?:column )?\S+)(?: column)? \S+ )(\w+)/i,
        (_, head, type) => head + typeName(type),
      )
      // The library would round a number.
      .replace(/(?<= default )[+-]?[\d.]+(?= |$)/i, (number) => `'#${this.quoted.push(number) - 1}'`);
    try {
      const tree = new mysql.Parser().astify(`ALTER TABLE t ${translated.replace(NOISE, "")}`);
      return (tree as unknown as { expr: Clause[] }).expr[0];
    } catch {
      return undefined;
    }
  }

  private column({ column, definition, nullable, primary_key }: Clause): ColumnSpec {
    const { dataType = "", length, scale, suffix, expr } = definition ?? {};
    const isMysql = this.dialect === "mysql";
    const [unsized, usualSize] = isMysql ? [/^(?:decimal|numeric)$/i, 10] : [/time/i, 6];
    const implied = unsized.test(dataType) ? usualSize : undefined;
    const type = typeOf([dataType, ...(suffix ?? [])].join(" "), length ?? implied, scale);
    const labels = expr?.value.map(({ value }) => this.word(value));
    // Oracle's MODIFY keeps what it does not mention.
    const allowsNull = nullable || primary_key ? nullable?.type === "null" : isMysql || undefined;
    return { name: this.word(column?.column ?? ""), type, nullable: allowsNull, ...(labels && { labels }) };
  }

  private fill({ default_val, auto_increment, generated }: Clause, column: ColumnSpec): string | null | undefined {
    if (auto_increment || generated) return undefined;
    if (!default_val) return column.nullable === false ? implicitFill(column) : null;
    const { type, value } = default_val.value;
    if (type === "null") return null;
    // Such a default depends on the session's time zone, or is not formatted as the column's values are.
    if (/^(?:timestamp|bit|binary)/i.test(column.type.native?.name ?? "")) return undefined;
    if (type === "single_quote_string") return this.word(String(value)) || (this.dialect === "oracle" ? null : "");
    return type === "bool" ? String(Number(value)) : undefined;
  }
}

/** `schema` is that of the tables which the statement names without one. Any statement but a table's gives nothing. */
export function readSql(sql: string, dialect: SqlDialect, schema: string | undefined): Ddl[] {
  if (sql.length > LONGEST_SQL) throw new SyntaxError("the statement is too long");
  return new Statement(sql, dialect, schema).changes();
}
