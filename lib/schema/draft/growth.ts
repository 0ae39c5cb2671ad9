/** SQL for columns that the source has outgrown: a longer declared type, or an enum with a new value. */
import { columnNamed, findTable } from "../../mapping/names.ts";
import { sameName } from "../../mapping/settings.ts";
import { type ColumnType, qualifiedName } from "../../model/change.ts";
import type { Catalog, Column, Table } from "../../model/row.ts";
import type { SchemaChange } from "../change.ts";
import { type DdlDialect, widthsIn } from "../dialect.ts";
import type { ColumnSurvey } from "../survey/column.ts";
import type { TableSurvey } from "../survey/table.ts";
import { takesAll } from "../types/growth.ts";
import { isGuessed } from "../types/guessed-columns.ts";

/** Many producers leave sizes out, which is not the same as a type that has none. */
const givesSize = ({ kind, length, precision, native }: ColumnType) =>
  length !== undefined ||
  precision !== undefined ||
  native?.engine === "postgres" ||
  (kind === "text" && /text$/i.test(native?.name ?? ""));

function grown({ latest, labels }: ColumnSurvey, column: Column, table: Table, dialect: DdlDialect): string[] {
  const known = dialect.labelsOf(column);
  if (known) {
    const isNew = (label: string) => label !== "" && !known.some((each) => sameName(each, label));
    const isSet = column.type.native?.name.startsWith("set(");
    const added = [...new Set([...labels].flatMap((each) => (isSet ? each.split(",") : each)))].filter(isNew);
    return added.length > 0 ? dialect.addLabels(table, column, [...known, ...added]) : [];
  }
  if (!latest || latest.kind !== column.type.kind || !givesSize(latest) || takesAll(column.type, latest)) return [];
  const [present, type] = [column.type, latest].map((each) => dialect.type(each, widthsIn(table, column)));
  return type === present ? [] : dialect.changeColumn(table, column, { type, nullable: column.nullable });
}

export const draftGrowth = (surveys: readonly TableSurvey[], catalog: Catalog, dialect: DdlDialect): SchemaChange[] =>
  surveys.flatMap(({ name, columns }) => {
    const table = findTable(name, catalog);
    return columns.flatMap((survey) => {
      const column = table && columnNamed(survey.name, table);
      const statements =
        table && column && !column.generated && !isGuessed(column) ? grown(survey, column, table, dialect) : [];
      if (statements.length === 0) return [];
      const where = { table: qualifiedName(name), schema: name.schema, column: survey.name, ...survey.first };
      return { action: "grow-column", statements: statements.map((each) => `${each};`), ...where } as const;
    });
  });
