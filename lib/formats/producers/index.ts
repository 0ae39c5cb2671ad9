/** The producers of records, and which of them wrote a file. */
import type { FormatSettings } from "../../config/format.ts";
import { quote } from "../record/fields.ts";
import type { Producer } from "../record/producer.ts";
import type { Members, Schema } from "../record/record.ts";
import { ambiguous } from "../unreadable.ts";
import { canal } from "./canal.ts";
import { cockroachdb } from "./cockroachdb.ts";
import { debezium } from "./debezium/index.ts";
import { dms } from "./dms.ts";
import { goldengate } from "./goldengate.ts";
import { maxwell } from "./maxwell.ts";
import { producerOfColumn } from "./tabular/foreign-operations.ts";
import { hasTabularForm } from "./tabular/index.ts";
import { tidegate } from "./tidegate.ts";
import { refuseUnreadRecord } from "./unread.ts";
import { wal2json } from "./wal2json.ts";

/** In the order that they are asked whether they recognise a file. */
export const PRODUCERS: readonly Producer[] = [
  debezium,
  dms,
  goldengate,
  canal,
  maxwell,
  wal2json,
  cockroachdb,
  tidegate,
];

/** Those that also write their records as Avro or Parquet. */
export const TYPED_PRODUCERS: readonly Producer[] = [debezium, goldengate];

/** Whether any text file of this format has to be JSON. */
export const hasOnlyJson = (format: string): boolean =>
  PRODUCERS.some(({ name }) => name === format) && !hasTabularForm(format);

/** The producer of a file that starts with this record. */
export function producerOf(first: Members, settings: FormatSettings): Producer {
  const named = PRODUCERS.find(({ name }) => name === settings.type);
  if (named?.recognises(first, settings)) return named;
  const found = PRODUCERS.find((producer) => producer.recognises(first, settings));
  if (settings.type === "auto") {
    if (found) return found;
    refuseUnreadRecord(first);
    const names = [...first.keys()];
    const other = names.map((name) => producerOfColumn(name, names)).find(Boolean);
    if (other) {
      throw ambiguous(
        `the record holds the operations of ${other}, whose JSON Tidegate does not read`,
        "Have the producer write a format that Tidegate reads.",
      );
    }
    const members = names.slice(0, 8).map(quote).join(", ");
    throw ambiguous(
      `the record is in no format that Tidegate knows (it has ${members || "no members"})`,
      'Tidegate\'s own records have "op", "table" and "after". For rows that Debezium has flattened, set format to "debezium". For GoldenGate with renamed members, set format.members.',
    );
  }
  // A flattened row may have columns of any name.
  if (named && (!found || (named === debezium && !first.has("after") && !first.has("data") && found !== wal2json)))
    return named;
  throw ambiguous(
    `the file is ${found ? `${found.name} ` : ""}JSON, but format is "${settings.type}"`,
    `Set format to "${found?.name ?? "auto"}", or move the file to another stream.`,
  );
}

/**
 * The same for a record that Kafka Connect has written. There it is a row that Debezium has flattened, whose columns
 * may have any name, unless it has the members that name another producer's table too.
 */
export function connectProducerOf(first: Members, schema: Schema | undefined, settings: FormatSettings): Producer {
  const isDebeziums = /\.(?:Value|Envelope)$/.test(String(schema?.name));
  const namesTable = ["table", "objectname", "metadata", settings.members?.table ?? "table"].some((name) =>
    first.has(name),
  );
  const isAnothers = [dms, goldengate, canal, maxwell].some((producer) => producer.recognises(first, settings));
  if (isAnothers && namesTable && !isDebeziums) return producerOf(first, settings);
  return settings.type === "auto" || settings.type === "debezium" ? debezium : producerOf(first, settings);
}
