import {
  byQuoting,
  cellsOf,
  type Heading,
  type Image,
  layoutOf,
  type Reading,
  type RowColumn,
} from "../../record/rows.ts";

/** An image whose `untyped` columns are read one way while their values are JSON strings, and another while not. */
export function imageByQuoting(
  heading: Heading,
  columns: readonly RowColumn[],
  decoding: string,
  readingOf: (name: string, quoted: boolean) => Reading,
  untyped: ReadonlySet<RowColumn> = new Set(columns),
): Image {
  const layout = byQuoting([...untyped], (quoted) => {
    const read = columns.map((column) =>
      untyped.has(column) ? { ...column, ...readingOf(column.name, quoted.has(column)) } : column,
    );
    return layoutOf(heading, read, `${decoding} ${columns.map((column) => Number(quoted.has(column)))}`);
  });
  return { cells: cellsOf(columns), layout };
}
