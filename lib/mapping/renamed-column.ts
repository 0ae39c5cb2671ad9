/** Without DDL in the files, a renamed column shows only as one column that goes while another comes. */
import { isTabular } from "../inbox/names.ts";
import { type Change, type Layout, qualifiedName } from "../model/change.ts";
import { Halt } from "../model/errors.ts";
import type { Binding } from "./binding.ts";
import { columnNamed, sourceColumnName, targetColumnName } from "./names.ts";
import { sameName } from "./settings.ts";

/** Whether its columns are all that the source table has. Files written by hand may leave any out. */
export const showsColumns = ({ op, layout }: Change, file: string): boolean =>
  op !== "delete" && op !== "truncate" && !layout.omitsNulls && (layout.sourceEngine !== undefined || isTabular(file));

export const ownColumns = ({ columns }: Layout): string[] =>
  columns.filter(({ optional }) => !optional).map(({ name }) => name);

/** A rename keeps the column's place, while an added column comes last and an update may leave a large one out. */
export function replacement(
  earlier: readonly string[],
  { layout }: Change,
): { gone: string; came: string } | undefined {
  const names = ownColumns(layout);
  const lacks = (list: readonly string[], name: string) => !list.some((each) => sameName(each, name));
  const at = earlier.findIndex((name, place) => lacks(names, name) && lacks(earlier, names[place] ?? name));
  return at < 0 ? undefined : { gone: earlier[at] as string, came: names[at] as string };
}

/** `earlier` are the source table's columns as last seen. Until they have been, the target's stand for them. */
export function refuseRenamedColumn(binding: Binding, change: Change, earlier: readonly string[] | undefined): void {
  const { table, settings, unknown } = binding;
  const found = replacement(earlier ?? table.columns.map(({ name }) => sourceColumnName(name, settings)), change);
  const [gone, came] = [found?.gone, found?.came].map((name) => name && targetColumnName(name, settings));
  const column = gone && columnNamed(gone, table);
  // A column with a default may be the target's own.
  if (!column || !came || !unknown.includes(came) || (!earlier && "omitted" in column && column.omitted !== "null"))
    return;
  const name = qualifiedName(table);
  throw new Halt({
    code: "ddl",
    cause: `column "${came}" is not in ${name}, and it comes in the place of "${column.name}", so the source may have renamed that`,
    remedy: `If it did, rename "${column.name}" to "${came}" in the target. If not, add the column (\`tidegate schema\` prints the SQL).`,
    table: name,
    column: came,
  });
}
