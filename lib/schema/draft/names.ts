/** Which names a new table and its columns get, and which tables cannot be made at all. */

import { mappingHalt } from "../../mapping/halts.ts";
import { sameName } from "../../mapping/settings.ts";
import { qualifiedName } from "../../model/change.ts";
import type { DdlDialect, NameKind } from "../dialect.ts";
import type { ChosenKey } from "../survey/key.ts";
import type { TableSurvey } from "../survey/table.ts";

type Named = readonly { readonly name: string }[];

const twinOf = (name: string, siblings: Named) =>
  siblings.find((other) => other.name !== name && sameName(other.name, name))?.name;

/** Names that differ in letter case alone must stay as they are, or the mapping would not find them. */
export const nameAmong = (siblings: Named, name: string, kind: NameKind, ddl: DdlDialect): string =>
  twinOf(name, siblings) === undefined ? ddl.normalize(name, kind) : name;

function renaming(survey: TableSurvey, column: string): string {
  const setting = JSON.stringify({ [survey.name.name]: { columns: { [column]: "new_name" } } });
  return `Rename it in the file, or in the stream's configuration: "tables": ${setting}.`;
}

export function refuseName(name: string, kind: NameKind, survey: TableSurvey, ddl: DdlDialect): void {
  const problem = ddl.nameProblem(name, kind);
  if (problem === undefined) return;
  const cause = `the ${kind} name ${JSON.stringify(name)} ${problem}`;
  if (kind === "column") throw mappingHalt(survey.name, cause, renaming(survey, name), name);
  throw mappingHalt(survey.name, cause, 'Under "tables", give the table another "target".');
}

export function refuseImpossible(survey: TableSurvey, key: ChosenKey, ddl: DdlDialect): void {
  const table = qualifiedName(survey.name);
  const names = survey.columns.map(({ name }) => name);
  refuseName(survey.name.name, "table", survey, ddl);
  if (names.length === 0) {
    const cause = `no file gives a column of ${table}`;
    throw mappingHalt(survey.name, cause, 'Create the table by hand, or skip it under "tables".');
  }
  if (names.length > ddl.maxColumns) {
    const cause = `${table} would have ${names.length} columns, and the database allows ${ddl.maxColumns}`;
    throw mappingHalt(survey.name, cause, 'Drop some in the table\'s "columns".');
  }
  for (const name of names) {
    refuseName(name, "column", survey, ddl);
    const twin = ddl.caseSensitive ? undefined : twinOf(name, survey.columns);
    if (twin === undefined) continue;
    const cause = `the columns "${name}" and "${twin}" of ${table} differ only in letter case`;
    throw mappingHalt(survey.name, cause, renaming(survey, twin), twin);
  }
  const missing = key.columns.find((name) => !names.includes(name));
  if (missing === undefined) return;
  const cause = `the declared key column "${missing}" is in no file of ${table}`;
  throw mappingHalt(survey.name, cause, 'Correct the table\'s "key" in the configuration.');
}
