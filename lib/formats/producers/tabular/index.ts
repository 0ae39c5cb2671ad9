/** The producers of CSV and Parquet that name their columns, and which of them wrote a file. */

import type { FormatSettings } from "../../../config/format.ts";
import type { Cell } from "../../../model/change.ts";
import type { InputFile, ReadContext } from "../../format.ts";
import { ambiguous } from "../../unreadable.ts";
import { configured } from "./configured.ts";
import { dms } from "./dms.ts";
import { hasColumn, hasDmsName, isOperationWord, sameName } from "./names.ts";
import { powerExchange } from "./powerexchange.ts";
import { qlik } from "./qlik.ts";
import type { TabularProducer } from "./rows.ts";
import { sqlServer } from "./sqlserver.ts";
import { plain, tidegate } from "./tidegate.ts";

/** In the order that they are asked whether they recognise a header. */
const PRODUCERS: readonly TabularProducer[] = [configured, powerExchange, tidegate, qlik, sqlServer, dms, plain];

/** GoldenGate's text has no header, so it is not among them. */
export const hasTabularForm = (format: string): boolean =>
  format === "goldengate" || PRODUCERS.some(({ name }) => name === format);

const recognising = (names: readonly string[], settings: FormatSettings) =>
  PRODUCERS.find((producer) => producer.recognises(names, settings));

/** Whether a row has a name that only a producer of changes would write. */
export const isProducersHeader = (fields: readonly string[], settings: FormatSettings): boolean =>
  recognising(fields, settings) !== undefined || (fields.length > 1 && sameName(fields[0] ?? "", "Op"));

/** Version 0.1 read the change tables of Qlik and SQL Server as plain rows, which suits a target that keeps them whole. */
function isKeptAsRows(
  producer: TabularProducer,
  names: readonly string[],
  file: InputFile,
  context: ReadContext,
): boolean {
  const column = producer.opColumnIn?.(names);
  if (column === undefined) return false;
  if (context.settings.opColumn === false) return true;
  if (!hasColumn(file.table, column, context)) return false;
  if (context.startedByRelease) return true;
  throw ambiguous(
    `column ${JSON.stringify(column)} marks a table of changes, but the target has that column too`,
    `Set format to "${producer.name}" to apply the changes, or to "csv" to store them as rows.`,
  );
}

/** `firstField` is that of the first row, if there is one. */
export function producerOfHeader(
  names: readonly string[],
  firstField: Cell,
  file: InputFile,
  context: ReadContext,
): TabularProducer {
  const { settings } = context;
  if (typeof settings.opColumn === "string") return configured;
  const named = PRODUCERS.find(({ name }) => name === settings.type);
  if (named) return named;
  const found = recognising(names, settings);
  if (found && !isKeptAsRows(found, names, file, context)) return found;
  if (file.description && !found) return qlik;
  if (hasDmsName(file)) return dms;
  const startsWithOperation = sameName(names[0] ?? "", "Op") && isOperationWord(firstField);
  // An export of an audit table starts the same way, and its "D" rows delete nothing.
  return startsWithOperation && !hasColumn(file.table, "Op", context) ? dms : plain;
}
