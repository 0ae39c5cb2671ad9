/** Oracle GoldenGate's JSON formatter, in its operation model and its flat row model. */

import type { FormatSettings } from "../../config/format.ts";
import type { TableName } from "../../model/change.ts";
import { ddlPlan } from "../ddl/plan.ts";
import type { InputFile, ReadContext } from "../format.ts";
import {
  ABSENT,
  field,
  isSet,
  lacking,
  matches,
  oneOf,
  optionalObject,
  optionalText,
  requiredText,
  textList,
} from "../record/fields.ts";
import type { Plan, Producer } from "../record/producer.ts";
import { fieldsOf, type Members, type Schema, type Values } from "../record/record.ts";
import { changePlan, columnsOf, headingOf, imageOf } from "../record/rows.ts";
import { splitTableName } from "../table-name.ts";
import { readingOf } from "./debezium/schema.ts";
import { type Marks, markedPlan } from "./end-marker.ts";
import { goldenGateDecoder, operationsOf } from "./goldengate-terms.ts";
import { deliveryOf, numberedEntry } from "./log-entries.ts";
import { goldengateCommits, markingStart } from "./positions/commits.ts";
import { hasColumn, sameName } from "./tabular/names.ts";

type Names = Required<NonNullable<FormatSettings["members"]>>;

const NAMES: Names = {
  table: "table",
  op_type: "op_type",
  op_ts: "op_ts",
  primary_keys: "primary_keys",
  xid: "xid",
  txind: "txind",
  before: "before",
  after: "after",
};

/** What a metadata member is called when `metaColumnsTemplate` gives it no name. */
const KEYWORDS: Partial<Names> = { table: "objectname", op_type: "optype", primary_keys: "primarykeycolumns" };
const OTHER_METADATA = ["current_ts", "currenttimestamp", "pos", "tokens", "alltokens", "csn"];

const INDICATORS: Record<string, Marks> = {
  0: { first: true, last: false },
  1: { last: false },
  2: { last: true },
  3: { last: true },
};

const IS_MISSING = "_isMissing";

function namesIn(record: Members, settings: FormatSettings): Names {
  const used = Object.entries(KEYWORDS).filter(([usual, keyword]) => !record.has(usual) && record.has(keyword));
  return { ...NAMES, ...Object.fromEntries(used), ...settings.members };
}

/** An image is an object, or members such as `after.QTY`. */
function imageIn(record: Members, name: string): Members | undefined {
  const flat = [...record].filter(([member]) => member.startsWith(`${name}.`));
  if (flat.length === 0) return optionalObject(record, name);
  return new Map(flat.map(([member, value]) => [member.slice(name.length + 1), value]));
}

/**
 * In the row model, all that is not metadata. Beside `pos`, `position` is a column of the table's own. So is any other
 * such name that the target has, unless the row gives that column under another case.
 */
function flatRow(record: Members, names: Names, table: TableName, context: ReadContext): Members {
  const isColumn = (name: string) =>
    hasColumn(table, name, context) && ![...record.keys()].some((other) => other !== name && sameName(other, name));
  const others = [...OTHER_METADATA, positionName(record)].filter((name) => record.has(name) && !isColumn(name));
  const metadata = new Set([...Object.values(names), ...others]);
  return new Map([...record].filter(([name]) => !metadata.has(name)));
}

const positionName = (record: Members): string => (record.has("pos") ? "pos" : "position");

function withoutMissing(row: Members): Members {
  const isFlag = (name: string) => name.endsWith(IS_MISSING) && row.has(name.slice(0, -IS_MISSING.length));
  return new Map([...row].filter(([name]) => !isFlag(name) && !isSet(row, name + IS_MISSING)));
}

/** The columns that Kafka Connect writes in an encoding of its own, such as a decimal in base64. */
function encodedFields(schema: Schema | undefined, names: Names): ReadonlyMap<unknown, Schema> {
  const fields = fieldsOf(schema);
  const image = fields.get(names.after) ?? fields.get(names.before);
  return new Map([...(image ? fieldsOf(image) : fields)].filter(([, each]) => each?.name || each?.type === "bytes"));
}

function compile(record: Members, schema: Schema | undefined, file: InputFile, context: ReadContext): Plan {
  const { settings } = context;
  const delivery = deliveryOf(file, context);
  const names = namesIn(record, settings);
  const isDdl = matches(record, names.op_type, /^DDL$/i);
  // Where GoldenGate captures DDL, a truncate comes only as that.
  if (isDdl && !matches(record, "ddl", /^\s*truncate\s+table\b/i)) {
    const name = optionalText(record, names.table);
    const [table, members] = [name ? splitTableName(name) : undefined, { sql: requiredText(record, "ddl") }];
    const [position, time] = [field(record, positionName(record)), field(record, names.op_ts)];
    const logEntry = (values: Values) => numberedEntry(position(values), time(values), delivery);
    return ddlPlan({ reader: "goldengate", what: "ddl", table, members, logEntry });
  }
  const remedy = "If GoldenGate has been given other codes, name them in format.opCodes.";
  const op = isDdl
    ? "truncate"
    : oneOf(operationsOf(settings), requiredText(record, names.op_type), names.op_type, remedy);
  const table = splitTableName(requiredText(record, names.table));
  const heading = headingOf(table, textList(record, names.primary_keys), settings.omitsNulls);
  const untyped = { decoder: goldenGateDecoder(settings) };
  const encoded = encodedFields(schema, names);
  const decoding = `goldengate ${settings.binary} ${JSON.stringify([...encoded.values()])}`;
  const reading = (column: string) => {
    const declared = encoded.get(column);
    return declared ? readingOf(declared, settings) : untyped;
  };
  const image = (row: Members) => imageOf(heading, columnsOf(withoutMissing(row), reading), decoding);

  const before = imageIn(record, names.before);
  const after = imageIn(record, names.after);
  const isRowModel = !before && !after && !record.has(names.before) && !record.has(names.after);
  const stated = op === "delete" ? before : after;
  const row = op === "truncate" ? new Map() : isRowModel ? flatRow(record, names, table, context) : stated;
  if (!row || (isRowModel && op !== "truncate" && row.size === 0))
    throw lacking(op === "delete" ? names.before : names.after);
  const old = before?.size ? image(before) : undefined;
  const position = isRowModel && row.has(positionName(record)) ? ABSENT : field(record, positionName(record));
  const time = field(record, names.op_ts);
  const logEntry = (values: Values) => numberedEntry(position(values), time(values), delivery);
  const parts = { op, row: image(row), old, tx: field(record, names.xid), time, logEntry };
  const indicator = settings.endMarkers === false ? undefined : optionalText(record, names.txind);
  return indicator ? markedPlan(parts, oneOf(INDICATORS, indicator, names.txind)) : changePlan(parts);
}

export const goldengate: Producer = {
  name: "goldengate",
  recognises: (record, settings) => record.has(namesIn(record, settings).op_type),
  open: (file, context) => ({
    compile: markingStart((record, schema) => compile(record, schema, file, context), context, goldengateCommits),
  }),
};
