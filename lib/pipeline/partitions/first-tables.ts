/** Finds the tables of a lane whose path names none, so that it is tied to others before any of them is applied. */
import { openFile } from "../../formats/open.ts";
import type { LaneFile } from "../../inbox/inbox.ts";
import { Mapper } from "../../mapping/mapper.ts";
import type { TableName } from "../../model/change.ts";
import { Halt } from "../../model/errors.ts";
import type { Catalog } from "../../model/row.ts";
import { NO_CATALOG, type RunOptions } from "../options.ts";
import { inputFileOf } from "../read/files.ts";

/** The source tables of the file's first batch of changes. */
export async function firstTables(
  file: LaneFile,
  { inbox, settings }: Pick<RunOptions, "inbox" | "settings">,
  catalog: Catalog,
): Promise<TableName[]> {
  const warn = () => undefined;
  const mapper = new Mapper(settings, catalog === NO_CATALOG ? undefined : catalog, warn);
  try {
    const columnsOf = (table: TableName) => mapper.columnsOf(table, file.name);
    const { batches } = await openFile(inputFileOf(inbox, file), { settings: settings.format, columnsOf, warn });
    for await (const { events } of batches) {
      const tables = new Set(events.flatMap((event) => (event.kind === "change" ? event.layout.table : [])));
      if (tables.size > 0) return [...tables];
    }
  } catch (error) {
    // The lane's own run will halt there.
    if (!(error instanceof Halt)) throw error;
  }
  return [];
}
