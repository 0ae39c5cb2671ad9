/** Compares a survey with the catalog, and writes SQL for what is lacking. Nothing is ever dropped or narrowed. */

import type { StreamSettings } from "../../config/stream.ts";
import { columnNamed, findTable } from "../../mapping/names.ts";
import { qualifiedName } from "../../model/change.ts";
import { Halt, type HaltDetails } from "../../model/errors.ts";
import type { FilePosition } from "../../model/events.ts";
import type { Catalog, Column, Table, TargetName } from "../../model/row.ts";
import type { SchemaChange } from "../change.ts";
import { type DdlDialect, type Widths, widthsIn } from "../dialect.ts";
import { holdsNul, unlisted } from "../halts.ts";
import type { ColumnSurvey } from "../survey/column.ts";
import type { TableSurvey } from "../survey/table.ts";
import { join } from "../types/guess.ts";
import { guessComment, guessedType, isGuessed, survivesAsText, withKeyNote } from "../types/guessed-columns.ts";
import { nameAmong, refuseImpossible, refuseName } from "./names.ts";

export interface DraftOptions {
  readonly catalog: Catalog;
  readonly settings: StreamSettings;
  readonly ddl: DdlDialect;
  /** A stream will run the SQL itself, so guessed types are noted in the database, and no key is a weak guess. */
  readonly unattended: boolean;
  /** There is no target, so the name of its default schema is unknown. */
  readonly offline?: boolean;
}

const SCHEMALESS =
  "-- Debezium without schemas gives dates as numbers and decimals as base64. These types keep them so.";

const terminated = (statements: readonly string[]) => statements.map((statement) => `${statement};`);

/** `halts` say why the `changes` may not be enough. */
export function draftChanges(surveys: readonly TableSurvey[], options: DraftOptions) {
  const { catalog, settings, ddl, unattended, offline } = options;
  const changes: SchemaChange[] = [];
  const halts: HaltDetails[] = [];
  const schemas = new Set(offline ? [catalog.defaultSchema] : catalog.schemas);
  for (const survey of surveys) {
    attempt(survey.first, () => {
      const table = findTable(survey.name, catalog);
      if (table) alterTable(survey, table);
      else createTable(survey);
    });
  }
  return { changes, halts };

  function attempt({ file, line }: FilePosition, work: () => void): void {
    try {
      work();
    } catch (error) {
      if (!(error instanceof Halt)) throw error;
      halts.push(error.at(file, line).details);
    }
  }

  function createTable(survey: TableSurvey): void {
    const { schema, name } = survey.name;
    const found = survey.key();
    const key = found.slight && unattended ? { columns: [], guess: undefined } : found;
    refuseImpossible(survey, key, ddl);
    if (ddl.schemasAreDatabases && !schemas.has(schema) && !settings.schemas) throw unlisted(survey.name);
    const siblings = surveys.map((other) => other.name).filter((other) => other.schema === schema);
    const table = tableSql({ schema, name: nameAmong(siblings, name, "table", ddl) });
    const columns = survey.columns.map((column) => {
      const keyWidth = key.columns.some((each) => each === column.name) ? key.columns.length : 0;
      const defined = define(column, survey, { keyWidth, tableWidth: survey.columns.length });
      return { ...defined, comment: withKeyNote(defined.comment, unattended && keyWidth > 0 && found.byName) };
    });
    const lines = columns.map((column) => ({ sql: ddl.column(column), guess: column.guess }));
    const keyNames = key.columns.map((column) => columnSql(column, survey)).join(", ");
    if (keyNames) lines.push({ sql: `PRIMARY KEY (${keyNames})`, guess: key.guess });
    const current = survey.currentVersionIndex(key).map((column) => columnSql(column, survey));
    if (current.length > 0) lines.push({ sql: `UNIQUE (${current.join(", ")})`, guess: undefined });
    const notes = [
      ...(survey.untyped && survey.formats.has("debezium") ? [SCHEMALESS] : []),
      ...(keyNames ? [] : [`-- ${key.guess}.`]),
    ];
    const create = [
      ...(unattended ? [] : notes),
      `CREATE TABLE ${table} (`,
      ...lines.map(({ sql, guess }, at) => noted(`  ${sql}${at < lines.length - 1 ? "," : ""}`, guess)),
      `)${ddl.tableOptions};`,
    ];
    if (!schemas.has(schema)) push("create-schema", survey, [`CREATE SCHEMA IF NOT EXISTS ${ddl.quote(schema)};`]);
    schemas.add(schema);
    const comments = terminated(columns.flatMap((column) => ddl.setComment(table, column)));
    push("create-table", survey, [create.join("\n"), ...comments], { key });
  }

  function alterTable(survey: TableSurvey, table: Table): void {
    const existing = (name: string) => columnNamed(name, table);
    for (const column of survey.columns) {
      attempt(column.first, () => {
        const found = existing(column.name);
        if (found) widenColumn(column, survey, found, table);
        else if (column.written) addColumn(column, survey, table);
      });
    }
    const key = survey.key();
    if (table.key.length > 0 || !survey.keys.needed || key.guess === undefined || key.columns.length === 0) return;
    if (survey.sequence !== undefined) return;
    if (!key.columns.flatMap((name) => existing(name) ?? []).every(ddl.canBeKey)) return;
    const names = key.columns.map((name) => ddl.quote(existing(name)?.name ?? name)).join(", ");
    push("add-key", survey, [noted(`ALTER TABLE ${tableSql(table)} ADD PRIMARY KEY (${names});`, key.guess)]);
  }

  function addColumn(column: ColumnSurvey, survey: TableSurvey, table: Table): void {
    refuseName(column.name, "column", survey, ddl);
    const added = define(column, survey, { keyWidth: 0, tableWidth: table.columns.length + survey.columns.length });
    const name = tableSql(table);
    const add = terminated(ddl.addColumn(name, added)).map((line) => noted(line, added.guess));
    const comments = terminated(ddl.setComment(name, added));
    push("add-column", survey, [...add, ...comments], { column: column.name, ...column.first });
  }

  function widenColumn({ guessed, first }: ColumnSurvey, survey: TableSurvey, column: Column, table: Table): void {
    if (!guessed || !isGuessed(column)) return;
    const now = guessedType(column);
    const wider = join(now, guessed, ddl.limits);
    if (wider === now || wider.kind === "binary") return;
    if (wider.kind === "text" && !survivesAsText(now, ddl.limits, settings.values)) return;
    const statements = ddl.changeType(tableSql(table), {
      name: ddl.quote(column.name),
      type: ddl.type(wider, widthsIn(table, column)),
      nullable: column.nullable,
      comment: withKeyNote(guessComment(wider, ddl), column.guessedKey),
    });
    push("widen-column", survey, terminated(statements), { column: column.name, ...first });
  }

  function define(column: ColumnSurvey, survey: TableSurvey, widths: Widths) {
    const { type, guess } = column.choose();
    if (column.unstorable && type.kind !== "binary") halts.push(holdsNul(survey.name, column.name));
    const comment = guess && unattended ? guessComment(type, ddl) : undefined;
    const sql = column.name === survey.sequence ? ddl.sequenceType : ddl.type(type, widths);
    return { name: columnSql(column.name, survey), type: sql, nullable: true, comment, guess };
  }

  function columnSql(name: string, { columns }: TableSurvey): string {
    return ddl.quote(nameAmong(columns, name, "column", ddl));
  }

  function tableSql({ schema, name }: TargetName): string {
    return (offline && schema === catalog.defaultSchema ? [name] : [schema, name]).map(ddl.quote).join(".");
  }

  function noted(line: string, guess: string | undefined): string {
    return guess === undefined || unattended ? line : `${line} -- ${guess}`;
  }

  function push(action: SchemaChange["action"], survey: TableSurvey, statements: string[], more = {}): void {
    const { name, first } = survey;
    changes.push({ action, table: qualifiedName(name), schema: name.schema, statements, ...first, ...more });
  }
}
