/** Debezium's change events: with or without their schemas, in their envelope or flattened. */

import type { Operation } from "../../../model/change.ts";
import { ddlPlan, membersNamed, messagePlan } from "../../ddl/plan.ts";
import type { InputFile, ReadContext } from "../../format.ts";
import {
  type Field,
  field,
  isSet,
  lacking,
  matches,
  oneOf,
  optionalObject,
  optionalText,
  requiredObject,
  requiredText,
} from "../../record/fields.ts";
import type { Compile, Plan, Producer } from "../../record/producer.ts";
import { fieldsOf, type Members, type Schema } from "../../record/record.ts";
import { type ChangeParts, changeMaker, changePlan, columnsOf, controlPlan, NO_EVENTS } from "../../record/rows.ts";
import { type Delivery, deliveryOf } from "../log-entries.ts";
import { debeziumCommits, markingStart } from "../positions/commits.ts";
import { debeziumEntries, snapshotEntries } from "../positions/debezium.ts";
import { refusingOtherOperations, splitFlattened } from "./flattened.ts";
import { Images } from "./images.ts";
import { engineOf, headingOf, impliedTable, refuseDocuments } from "./source.ts";

const OPERATIONS = { c: "insert", u: "update", d: "delete", r: "upsert", t: "truncate" } as const;
const TRANSACTION_MEMBER = /^(?:status|id|event_count|data_collections|ts_[mun]s)$/;

const isEnvelope = (record: Members): boolean => record.has("op") && record.get("source")?.members() !== undefined;

const isTransactionRecord = (record: Members): boolean =>
  record.has("id") &&
  (record.has("event_count") || record.has("data_collections")) &&
  [...record.keys()].every((name) => TRANSACTION_MEMBER.test(name)) &&
  matches(record, "status", /^(?:BEGIN|END)$/);

/** What a record with no row is, or undefined if it has one. A flattened row may have columns of the same names. */
function controlOf(record: Members): string | undefined {
  if (isTransactionRecord(record)) return "transaction";
  if ((record.has("ddl") || record.has("tableChanges")) && record.get("source")?.members()) return "schema-change";
  return record.size === 1 && record.has("ts_ms") ? "heartbeat" : undefined;
}

/** Early versions wrote a snapshot's rows as inserts. */
function operationOf(code: string, source: Members): Operation {
  const op = oneOf(OPERATIONS, code, "op");
  const snapshot = source.get("snapshot")?.fixed();
  return op === "insert" && snapshot && snapshot !== "false" ? "upsert" : op;
}

/** PostgreSQL's transaction metadata ends its id with an LSN that differs from one row to the next. */
function transactionOf(source: Members, metadata: Field): Field {
  const [own, position] = [field(source, "txId"), field(source, "gtid", "commit_lsn")];
  return (values) => own(values) ?? metadata(values)?.replace(/^(\d+):\d+$/, "$1") ?? position(values);
}

/**
 * A key change comes as a delete and an insert at one position. If the insert lacks an unchanged large value, only the
 * old row has it, so the two are joined into one update. Alone, such an insert is an update too, and halts if it finds
 * no row. With no position nothing is joined, since the delete before it could be another row's.
 */
function pairedPlan(parts: ChangeParts, position: Field): Plan {
  if (parts.op !== "insert" && parts.op !== "delete") return changePlan(parts);
  const make = changeMaker(parts);
  return (values, origin, events) => {
    const change = make(values, origin);
    if (change.op === "insert" && !change.cells.includes(undefined)) return void events.push(change);
    const id = position(values);
    const pair = id === undefined ? undefined : { id, required: false };
    events.push({ ...change, op: change.op === "insert" ? "update" : "delete", pair });
  };
}

class DebeziumFile {
  private readonly images: Images;
  private readonly delivery: Delivery | undefined;

  constructor(
    private readonly file: InputFile,
    private readonly context: ReadContext,
  ) {
    this.images = new Images(context);
    this.delivery = deliveryOf(file, context);
  }

  readonly compile: Compile = (record, schema) => {
    const control = controlOf(record);
    if (control === "schema-change") return this.schemaChange(record);
    if (control) return control === "heartbeat" ? NO_EVENTS : controlPlan(control);
    const enveloped = isEnvelope(record) || (record.has("op") && (record.has("before") || record.has("after")));
    return enveloped ? this.enveloped(record, schema) : this.flattened(record, schema);
  };

  private schemaChange(record: Members): Plan {
    const own = membersNamed(record, "databaseName", "schemaName", "ddl", "tableChanges");
    const source = requiredObject(record, "source");
    // A snapshot's records are in no log.
    const isSnapshot = matches(source, "snapshot", /^(?!false)/) || source.get("snapshot")?.fixed() === true;
    const logEntry = isSnapshot ? undefined : this.entriesOf(source, "truncate");
    const members = { ...own, ...membersNamed(source, "connector", "snapshot") };
    return ddlPlan({ reader: "debezium", what: "schema-change", members, logEntry });
  }

  private enveloped(record: Members, schema: Schema | undefined): Plan {
    const code = requiredText(record, "op");
    const source = optionalObject(record, "source") ?? new Map();
    if (code === "m") {
      const tx = transactionOf(source, field(optionalObject(record, "transaction"), "id"));
      return messagePlan(optionalObject(record, "message"), { tx, logEntry: this.entriesOf(source, "truncate") });
    }
    refuseDocuments(source);
    const op = operationOf(code, source);
    const heading = headingOf(source, impliedTable(schema, this.file), false);
    const fields = fieldsOf(schema);
    const image = (name: string, row: Members = new Map()) =>
      this.images.of(heading, row, fields.get(name) ?? fields.get(name === "before" ? "after" : "before"));
    const [before, after] = [optionalObject(record, "before"), optionalObject(record, "after")];
    if (!after && op !== "delete" && op !== "truncate") throw lacking("after");
    // A delete with no image is the mapping's to refuse, so that its table can be skipped or the change rejected.
    const row = op === "delete" ? image("before", before) : image("after", op === "truncate" ? undefined : after);
    const old = op === "update" && before ? image("before", before) : undefined;
    return this.planOf({ op, row, old }, op, source, optionalObject(record, "transaction"));
  }

  private flattened(record: Members, schema: Schema | undefined): Plan {
    const { own, added, source } = splitFlattened(record, this.context);
    const code = optionalText(record, "__op");
    const stated = code === undefined ? undefined : operationOf(code, source);
    const op = isSet(record, "__deleted") ? "delete" : (stated ?? "upsert");
    const heading = headingOf(source, impliedTable(schema, this.file), true);
    const optional = columnsOf(added, () => ({ optional: true }));
    const row =
      op === "truncate" ? this.images.of(heading, new Map(), schema) : this.images.of(heading, own, schema, optional);
    const transaction = new Map([...added].map(([name, value]) => [name.replace("__transaction_", ""), value]));
    const plan = this.planOf({ op, row }, stated, source, transaction);
    return stated || record.has("__deleted") ? plan : refusingOtherOperations(plan, own, heading.table, this.context);
  }

  private entriesOf(source: Members, stated: Operation | undefined, transaction?: Members): ChangeParts["logEntry"] {
    const engine = engineOf(source);
    const totalOrder = field(engine === "mysql" ? transaction : undefined, "total_order");
    return engine && this.delivery && debeziumEntries(source, engine, stated, this.delivery, totalOrder);
  }

  /** `stated` is the operation that the record gives, if it gives one. */
  private planOf(images: ChangeParts, stated: Operation | undefined, source: Members, transaction?: Members): Plan {
    if (stated && images.op === "upsert") return changePlan({ ...images, logEntry: snapshotEntries(source) });
    const logEntry = this.entriesOf(source, stated, transaction);
    const tx = transactionOf(source, field(transaction, "id"));
    const parts = { ...images, tx, time: field(source, "ts_ms"), logEntry };
    return pairedPlan(parts, field(source, "lsn", "sequence", "scn", "change_lsn"));
  }
}

export const debezium: Producer = {
  name: "debezium",
  recognises: (record) =>
    isEnvelope(record) ||
    controlOf(record) !== undefined ||
    matches(record, "op", /^[cr]$/) ||
    ["__op", "__deleted", "__table"].some((name) => record.has(name)),
  open: (file, context) => ({
    compile: markingStart(new DebeziumFile(file, context).compile, context, debeziumCommits),
  }),
};
