/** The formats, and the options that only some of them take. */
import * as z from "zod";

export const FORMAT_NAMES = [
  "auto",
  "tidegate",
  "wal2json",
  "debezium",
  "maxwell",
  "canal",
  "goldengate",
  "dms",
  "powerexchange",
  "csv",
  "qlik",
  "sqlserver",
  "change-table",
  "cockroachdb",
] as const;

export type FormatName = (typeof FORMAT_NAMES)[number];

export const optionFormats = z.registry<{ formats: readonly FormatName[] }>();

/** An option that may be left out. These formats take it, and so does "auto". */
export function option<Schema extends z.ZodType>(formats: readonly FormatName[], schema: Schema) {
  const optional = schema.optional();
  optionFormats.add(optional, { formats });
  return optional;
}
