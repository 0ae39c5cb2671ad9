/** The JSON that AWS DMS sends to Kinesis or Kafka, as Firehose lands it. */

import type { FormatSettings } from "../../config/format.ts";
import type { Cell, Layout, TableName } from "../../model/change.ts";
import { ddlPlan, membersNamed } from "../ddl/plan.ts";
import type { ReadContext } from "../format.ts";
import { internLayout } from "../layouts.ts";
import {
  field,
  malformed,
  oneOf,
  optionalObject,
  optionalText,
  quote,
  requiredObject,
  requiredText,
  textList,
} from "../record/fields.ts";
import type { Plan, Producer } from "../record/producer.ts";
import type { Members } from "../record/record.ts";
import { changePlan, columnsOf, headingOf, imageOf, NO_EVENTS, type Reading, truncatePlan } from "../record/rows.ts";
import { ambiguous } from "../unreadable.ts";
import { type Delivery, deliveryOf } from "./log-entries.ts";
import { dmsEntries } from "./positions/dms.ts";
import { hasColumn, isDmsControlTable } from "./tabular/names.ts";
import { dmsDecoder, dmsType } from "./values/dms.ts";
import { bytesDecoder } from "./values/untyped.ts";

const OPERATIONS = { load: "upsert", insert: "insert", update: "update", delete: "delete" } as const;

/** What a control record says of its table, with IncludeControlDetails. */
function definitionOf(record: Members, table: TableName): Layout | undefined {
  const control = optionalObject(record, "control");
  const definition = control && optionalObject(control, "table-def");
  const listed = definition?.get("columns")?.members();
  if (!definition || !listed) return undefined;
  const columns = [...listed.keys()].map((name) => {
    const typeName = optionalText(requiredObject(listed, name), "type") ?? "";
    return { name, type: dmsType(typeName) };
  });
  return internLayout({ ...headingOf(table, textList(definition, "primary-key")), columns });
}

/** DMS ends a date and time with Z even where the source's has no zone. */
const withoutZone = (cell: Cell): Cell =>
  typeof cell === "string" ? cell.replace(/(?<=:\d\d(?:\.\d+)?)Z$/, "") : cell;

function readingOf(settings: FormatSettings): Reading {
  const decoder = dmsDecoder(bytesDecoder(settings, /[^0-9a-fA-F]/));
  return { decoder: (target) => (target.kind === "timestamp" ? withoutZone : decoder(target)) };
}

interface Images {
  readonly row: Members;
  readonly old: Members;
  /** Prefixed members of the row. Each is the old value of a column that became NULL, unless the target has it. */
  readonly alone: ReadonlySet<string>;
}

/** Old values come as members of "data" with a prefix, or in one more object whose name the user picks. */
function imagesIn(record: Members, isUpdate: boolean, table: TableName, context: ReadContext): Images {
  const { settings } = context;
  const isAssumed = settings.beforeImagePrefix === undefined && settings.beforeImageSuffix === undefined;
  const { beforeImageSuffix: suffix = "", beforeImagePrefix: prefix = suffix ? "" : "BI_" } = settings;
  const data = requiredObject(record, "data");
  const row = new Map(data);
  const old: typeof row = new Map();
  const alone = new Set<string>();
  for (const [name, value] of data) {
    const base = name.slice(prefix.length, name.length - suffix.length);
    if (base === name || name !== prefix + base + suffix || !(isUpdate || data.has(base))) continue;
    if (isAssumed && data.has(base) && hasColumn(table, name, context)) {
      throw ambiguous(
        `${quote(name)} could be the old value of ${quote(base)}, but the target has a column of that name`,
        'If it is the old value, set format.beforeImagePrefix to "BI_". If not, set it to a prefix that no column has.',
      );
    }
    if (data.has(base)) row.delete(name);
    else alone.add(name);
    old.set(base, value);
  }
  const others = [...record].filter(([name]) => name !== "data" && name !== "metadata");
  const objects = isUpdate ? others.flatMap(([, value]) => value.members() ?? []) : [];
  if (objects.length > 1) throw malformed("the record has more than one object that could be its before image");
  return { row, old: objects[0] ?? old, alone };
}

function warnOfGaps({ settings, warn }: ReadContext, hasOld: boolean): void {
  if (settings.omitsNulls === undefined) {
    warn(
      "dms-omitted-columns",
      "By default DMS leaves NULL and empty columns out of its JSON, so a column that an update lacks is set to NULL. Set IncludeNullAndEmpty in DMS and format.omitsNulls to false, or accept this by setting it to true.",
    );
  }
  if (!hasOld) {
    warn(
      "dms-key-changes",
      "These DMS updates have no before image, so one that changes a key leaves the old row behind. If keys can change, turn on BeforeImageSettings in the DMS task.",
    );
  }
}

function compile(record: Members, context: ReadContext, delivery: Delivery | undefined): Plan {
  const { settings } = context;
  const metadata = requiredObject(record, "metadata");
  const operation = requiredText(metadata, "operation");
  const name = optionalText(metadata, "table-name");
  const table = name ? { schema: optionalText(metadata, "schema-name") || undefined, name } : undefined;
  if (isDmsControlTable(table)) return NO_EVENTS;
  const isControl = oneOf({ data: false, control: true }, requiredText(metadata, "record-type"), "record-type");
  const isTruncate = isControl && operation === "truncate-table";
  const logEntry = delivery && dmsEntries(metadata, delivery);
  if (isControl && !isTruncate) {
    const [layout, members] = [table && definitionOf(record, table), { operation, ...membersNamed(record, "control") }];
    return ddlPlan({ reader: "dms", what: operation, table, layout, members, logEntry });
  }
  if (!table) throw malformed('the record has no "table-name"');

  const heading = headingOf(table, undefined, settings.omitsNulls ?? true);
  const reading = readingOf(settings);
  const tx = field(metadata, "transaction-id");
  const time = field(metadata, "commit-timestamp");
  if (isTruncate) return truncatePlan(heading, { tx, time, logEntry });
  const op = oneOf(OPERATIONS, operation, "operation");
  const { row, old, alone } = imagesIn(record, op === "update", table, context);
  const image = (members: Members) =>
    imageOf(
      heading,
      columnsOf(members, (column) => (alone.has(column) ? { ...reading, optional: true } : reading)),
      `dms ${settings.binary}`,
    );
  if (op === "upsert") return changePlan({ op, row: image(row) });
  if (op === "update") warnOfGaps(context, old.size > 0);
  return changePlan({ op, row: image(row), old: old.size > 0 ? image(old) : undefined, tx, time, logEntry });
}

export const dms: Producer = {
  name: "dms",
  recognises: (record) => record.get("metadata")?.members()?.has("record-type") === true,
  open: (file, context) => ({ compile: (record) => compile(record, context, deliveryOf(file, context)) }),
};
