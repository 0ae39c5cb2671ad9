import { qualifiedName, type TableName } from "../model/change.ts";
import { Halt } from "../model/errors.ts";

/** The files, the stream's `tables` and the target do not fit together. */
export const mappingHalt = (table: TableName, cause: string, remedy: string, column?: string): Halt =>
  new Halt({ code: "mapping", cause, remedy, table: qualifiedName(table), column });
