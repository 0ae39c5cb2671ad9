/** Finds who wrote a file of typed records: a producer of records, as in JSON, or of rows, as in CSV. */
import type { SourceColumn } from "../../model/change.ts";
import type { InputFile, ReadContext } from "../format.ts";
import { debezium } from "../producers/debezium/index.ts";
import { goldengate } from "../producers/goldengate.ts";
import { TYPED_PRODUCERS } from "../producers/index.ts";
import { producerOfHeader } from "../producers/tabular/index.ts";
import { hasColumn } from "../producers/tabular/names.ts";
import { refuseUnreadRecord } from "../producers/unread.ts";
import { quote } from "../record/fields.ts";
import type { Producer } from "../record/producer.ts";
import type { Members } from "../record/record.ts";
import { fromFirstRecord, type RowReader } from "../tabular.ts";
import { unreadable } from "../unreadable.ts";
import { connectSchemaOf } from "./connect.ts";
import { membersOf, TypedPlans } from "./plans.ts";
import { cellOf, type DataType, type RecordType, type TypedRecord, textOf } from "./types.ts";

export interface TypedProducer {
  readonly format: string;
  readonly read: RowReader<TypedRecord>;
}

/** Undefined for rows. A table that has the column which marks a producer may be meant to keep its records as rows. */
function recordProducerOf(first: Members, type: RecordType, file: InputFile, context: ReadContext) {
  const { settings } = context;
  const named = TYPED_PRODUCERS.find(({ name }) => name === settings.type);
  if (named || settings.type !== "auto" || settings.opColumn !== undefined) return named;
  const isDebeziums = /\.(?:Value|Envelope)$/.test(String(type.connect?.name));
  if (first.has("op") && first.get("source")?.members() && (first.has("after") || first.has("before"))) return debezium;
  const isColumn = (name: string) => hasColumn(file.table, name, context);
  const marks = ["__op", "__deleted"].filter((name) => first.has(name));
  if (marks.some(isColumn) && (context.startedByRelease || !isDebeziums)) return undefined;
  if (isDebeziums || marks.length > 0) return debezium;
  const namesTable = [settings.members?.table ?? "table", "objectname"].some((name) => first.has(name));
  if (namesTable && goldengate.recognises(first, settings) && !isColumn("op_type")) return goldengate;
  if (first.get("source_metadata")?.members() && !isColumn("source_metadata")) refuseUnreadRecord(first);
  return undefined;
}

const isUnread = (type: DataType): boolean => type.kind === "scalar" && type.column.kind === "other";

const unreadField = (name: string) =>
  unreadable(`${quote(name)} has a type that Tidegate does not read`, "Have the producer write it as text or JSON.");

function records(producer: Producer, type: RecordType, file: InputFile, context: ReadContext): RowReader<TypedRecord> {
  const { compile } = producer.open(file, context);
  const schema = connectSchemaOf(type, type.connect !== undefined);
  const plans = new TypedPlans(type, (sample) => compile(sample, schema));
  return ({ fields, text, line, end }, events) =>
    plans.planFor(fields, text.length)(fields, { record: text, line, end }, events);
}

function withCells(read: RowReader, { fields: types }: RecordType): RowReader<TypedRecord> {
  return ({ fields, text, line, end }, events) => {
    const cells = types.map(({ type }, at) => cellOf(type, fields[at] ?? null));
    read({ fields: cells, text: typeof text === "string" ? text : textOf(fields), line, end }, events);
  };
}

interface Container {
  /** Plain rows take it as their format. */
  readonly name: string;
  readonly type: RecordType;
  /** A column for each of the type's fields. */
  readonly header: readonly SourceColumn[];
  /** Each field is already a cell and each text a string, so its records are rows as they are. */
  readonly hasCells?: boolean;
}

export function typedProducerOf(
  container: Container,
  first: TypedRecord | undefined,
  file: InputFile,
  context: ReadContext,
): TypedProducer {
  const { type, header } = container;
  const producer = first && recordProducerOf(membersOf(type, first.fields), type, file, context);
  const unread = type.fields.findIndex((field, at) => isUnread(field.type) && header[at]?.decoder);
  if (producer && unread >= 0) throw unreadField(header[unread]?.name ?? "");
  if (producer) return { format: producer.name, read: records(producer, type, file, context) };
  const names = header.map(({ name }) => name);
  const field = type.fields[0] && cellOf(type.fields[0].type, first?.fields[0] ?? null);
  const { name, rows } = producerOfHeader(names, typeof field === "string" ? field : undefined, file, context);
  const read = fromFirstRecord(() => rows(header, file, context));
  return {
    format: name === "csv" ? container.name : name,
    read: container.hasCells ? (read as RowReader<TypedRecord>) : withCells(read, type),
  };
}
