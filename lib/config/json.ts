import * as z from "zod";
import { option } from "./option.ts";

const name = z.string().min(1);
const timeUnit = z.enum(["milliseconds", "microseconds", "nanoseconds"]);

export type TimeUnit = z.output<typeof timeUnit>;

/** The options of the JSON formats. */
export const jsonOptions = {
  binary: option(
    ["debezium", "maxwell", "goldengate", "dms", "qlik", "sqlserver", "change-table"],
    z.enum(["base64", "hex"]),
  ).describe("How JSON records encode binary values. Default: base64, and a value that could be either halts."),
  omitsNulls: option(["maxwell", "goldengate", "dms"], z.boolean()).describe(
    "Whether the producer leaves NULL columns out of JSON records. Default: true for DMS, else false.",
  ),
  endMarkers: option(["maxwell", "goldengate"], z.boolean()).describe(
    "Whether a source transaction waits for its last row, as Maxwell's commit or txind marks it. Default: true.",
  ),
  resends: option(
    ["debezium", "cockroachdb", "maxwell", "canal", "goldengate", "dms", "qlik", "sqlserver", "change-table"],
    z.enum(["skip", "apply"]),
  ).describe(
    'What to do with a change whose log position goes back. "skip" is right if each lane is in the order that the producer wrote. Default: skip what is proved a resend, and halt if that cannot be told.',
  ),
  decimals: option(
    ["debezium"],
    z.union([
      z.enum(["text", "target-scale"]),
      z.record(name, z.union([z.int().min(-1000).max(1000), z.literal("text")])),
    ]),
  ).describe(
    "For Debezium without schemas: decimals are text, or base64 at the target's scale or at a scale by column.",
  ),
  timeUnit: option(["debezium"], z.union([timeUnit, z.literal("target-precision"), z.record(name, timeUnit)])).describe(
    "For Debezium without schemas: the unit of times, for all columns, by the target's precision or by column.",
  ),
  sourceTypes: option(["debezium", "maxwell"], z.record(name, name)).describe(
    'For Maxwell, and Debezium without schemas: source types by column, as { "orders.flags": "bit(16)" }.',
  ),
  unsignedColumns: option(["debezium"], z.array(name)).describe(
    "For Debezium: MySQL's BIGINT UNSIGNED columns, whose largest values arrive as negative numbers.",
  ),
  unavailableValue: option(["debezium"], name).describe(
    "Debezium's unavailable.value.placeholder, if it is not the default.",
  ),
  utcOffset: option(
    ["canal"],
    z.string().regex(/^[+-](?:0\d|1[0-4]):[0-5]\d$/, 'Expected an offset such as "+08:00"'),
  ).describe(
    "The offset from UTC at which Canal writes TIMESTAMP values. Without it, they halt at a column with a time zone.",
  ),
  members: option(
    ["goldengate"],
    z.partialRecord(z.enum(["table", "op_type", "op_ts", "primary_keys", "xid", "txind", "before", "after"]), name),
  ).describe("The names that GoldenGate's JSON has been told to use in place of these."),
  opCodes: option(
    ["goldengate", "change-table"],
    z.partialRecord(z.enum(["insert", "update", "delete", "truncate", "upsert", "before"]), name),
  ).describe("What GoldenGate, or a table of changes, has in place of I, U, D and T. `before` is an update's old row."),
};
