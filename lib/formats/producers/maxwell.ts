/** Maxwell's daemon, which reads MySQL's binlog. */

import { ddlPlan, membersNamed } from "../ddl/plan.ts";
import type { InputFile, ReadContext } from "../format.ts";
import {
  field,
  isSet,
  oneOf,
  optionalList,
  optionalObject,
  optionalText,
  requiredObject,
  requiredText,
  textList,
} from "../record/fields.ts";
import type { Plan, Producer } from "../record/producer.ts";
import type { Members } from "../record/record.ts";
import { changePlan, columnsOf, controlPlan, headingOf } from "../record/rows.ts";
import { markedPlan } from "./end-marker.ts";
import { deliveryOf } from "./log-entries.ts";
import { markingStart, maxwellCommits } from "./positions/commits.ts";
import { maxwellEntries } from "./positions/maxwell.ts";
import { maxwellImage } from "./values/maxwell.ts";

const OPERATIONS = { insert: "insert", update: "update", delete: "delete", "bootstrap-insert": "upsert" } as const;
const CONTROL = /^(?:bootstrap-(?:start|complete)|(?:table|database)-(?:create|alter|drop)|heartbeat)$/;

function compile(record: Members, file: InputFile, context: ReadContext): Plan {
  const { settings } = context;
  const delivery = deliveryOf(file, context);
  const type = requiredText(record, "type");
  const schema = optionalText(record, "database");
  if (CONTROL.test(type)) {
    const name = optionalText(record, "table");
    const table = name ? { schema, name } : undefined;
    if (!type.startsWith("table-")) return controlPlan(type, table);
    const members = membersNamed(record, "type", "sql", "old", "def");
    const logEntry = delivery && maxwellEntries(record, delivery);
    return ddlPlan({ reader: "maxwell", what: type, table, members, logEntry });
  }
  const op = oneOf(OPERATIONS, type, "type");
  const table = { schema, name: requiredText(record, "table") };
  // Maxwell passes on the row that asks it for a bootstrap.
  if (schema === "maxwell" && table.name === "bootstrap") return controlPlan("bootstrap-request");
  const key = textList(record, "primary_key_columns");
  const heading = { ...headingOf(table, key, settings.omitsNulls), sourceEngine: "mysql" as const };
  const data = requiredObject(record, "data");
  const changed = op === "update" ? optionalObject(record, "old") : undefined;
  // A changed column that the new row lacks has become NULL, and was left out for that.
  const nulled = [...(changed?.keys() ?? [])].filter((name) => !data.has(name));
  const columns = [...columnsOf(data, () => ({})), ...nulled.map((name) => ({ name, slot: undefined }))];
  const row = maxwellImage(heading, columns, settings);
  if (op === "upsert") return changePlan({ op, row });

  const oldColumns = changed && columnsOf(new Map([...data, ...changed]), () => ({}));
  const old = oldColumns && maxwellImage(heading, oldColumns, settings);
  const seconds = field(record, "ts");
  const time: typeof seconds = (values) => seconds(values)?.replace(/^\d{1,11}$/, "$&000");
  const parts = {
    op,
    row,
    old,
    time,
    tx: field(record, "xid"),
    logEntry: delivery && maxwellEntries(record, delivery),
  };
  const isMarked = settings.endMarkers !== false && (record.has("xid") || record.has("commit"));
  return isMarked ? markedPlan(parts, { last: isSet(record, "commit") }) : changePlan(parts);
}

function withKeyCells(record: Members, plan: Plan): Plan {
  const items = record.has("primary_key_columns") ? undefined : optionalList(record, "primary_key");
  const slots = items?.map((item) => item.slot());
  if (!slots) return plan;
  return (values, origin, events) => {
    const first = events.length;
    plan(values, origin, events);
    const change = events.slice(first).find(({ kind }) => kind === "change");
    if (change) Object.assign(change, { keyCells: slots.map((slot) => slot.cell(values)) });
  };
}

export const maxwell: Producer = {
  name: "maxwell",
  recognises: (record) => record.has("type") && record.has("database") && (record.has("ts") || record.has("data")),
  open: (file, context) => ({
    compile: markingStart((record) => withKeyCells(record, compile(record, file, context)), context, maxwellCommits),
  }),
};
