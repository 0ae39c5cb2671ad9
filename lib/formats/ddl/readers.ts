import { ZodError } from "zod";
import type { Ddl, TableName } from "../../model/change.ts";
import { readDebezium } from "./debezium.ts";
import { readDms } from "./dms.ts";
import { readMaxwell } from "./maxwell.ts";
import { readSql } from "./sql.ts";
import { readTriggerMessage } from "./trigger.ts";

export type DdlRecord = Readonly<Record<string, unknown>>;

const text = (value: unknown) => (typeof value === "string" && value !== "" ? value : undefined);

export const READERS = {
  canal: ({ sql, database }) => readSql(text(sql) ?? "", "mysql", text(database)),
  debezium: readDebezium,
  dms: readDms,
  goldengate: ({ sql }, table) => readSql(text(sql) ?? "", "oracle", table?.schema),
  maxwell: readMaxwell,
  trigger: readTriggerMessage,
} satisfies Record<string, (record: DdlRecord, table: TableName | undefined) => Ddl[] | Promise<Ddl[]>>;

/** A record that is not as its producer writes it may have changed its table in any way. */
export async function readDdl(reader: keyof typeof READERS, record: DdlRecord, table: TableName | undefined) {
  try {
    return await READERS[reader](record, table);
  } catch (error) {
    if (!(error instanceof ZodError || error instanceof SyntaxError)) throw error;
    const what = "a change that cannot be read";
    return [{ action: "unknown", table: table ?? { schema: undefined, name: "" }, what } satisfies Ddl];
  }
}
