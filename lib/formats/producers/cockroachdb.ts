/** CockroachDB's changefeeds to cloud storage, as JSON in the wrapped envelope. */
import { parseChangefeedName } from "../../inbox/cockroachdb.ts";
import { type Cell, type ColumnType, JsonText } from "../../model/change.ts";
import { parseHex } from "../../values/bytes.ts";
import type { InputFile, ReadContext } from "../format.ts";
import { field, lacking, malformed, optionalList, optionalObject, optionalText, quote } from "../record/fields.ts";
import type { Plan, Producer } from "../record/producer.ts";
import type { Members, Slot, Values } from "../record/record.ts";
import { changeMaker, columnsOf, type Heading, type Image, NO_EVENTS } from "../record/rows.ts";
import { splitTableName } from "../table-name.ts";
import { ambiguous, unreadable } from "../unreadable.ts";
import { sameName } from "./tabular/names.ts";
import { imageByQuoting } from "./values/quoting.ts";

const UPDATED = /^\d{1,19}\.\d{10}$/;
const NAME_KEY =
  'Create the changefeed WITH diff, or list the source\'s primary key, in its order, as the table\'s "key" under "tables".';

/** A JSONB value is written as itself, so a string there is a whole document. */
const stringDecoder = ({ kind }: ColumnType) =>
  kind === "binary" ? parseHex : kind === "json" ? (cell: Cell) => new JsonText(JSON.stringify(cell)) : undefined;

function imageOf(heading: Heading, row: Members): Image {
  const columns = columnsOf(row, () => ({}));
  return imageByQuoting(heading, columns, "cockroachdb", (_, quoted) => (quoted ? { decoder: stringDecoder } : {}));
}

function textOf(slot: Slot | undefined, values: Values): Cell {
  const cell = slot?.cell(values);
  return cell instanceof JsonText ? cell.text : cell;
}

function headingOf(record: Members, file: InputFile): Heading {
  const topic = parseChangefeedName(file.name)?.topic ?? optionalText(record, "topic");
  if (topic?.includes("+")) {
    throw unreadable(
      `${quote(topic)} is one column family of a table, whose changes are not whole rows`,
      "Create the changefeed on a table that has one column family.",
    );
  }
  const table = topic ? splitTableName(topic) : file.table;
  if (table) return { table };
  throw unreadable("the file's name gives no table", "Keep the names that CockroachDB gives its files.");
}

function compile(record: Members, file: InputFile, context: ReadContext): Plan {
  if (record.has("resolved")) return NO_EVENTS;
  const key = optionalList(record, "key");
  if (!key || !record.has("after")) throw lacking(key ? "after" : "key");
  const comparesVersions = context.settings.resends !== "apply";
  if (comparesVersions && !(record.has("updated") && parseChangefeedName(file.name))) {
    throw ambiguous(
      'without "updated" and the name that CockroachDB gave the file, an older version of a row could replace a newer one',
      'Create the changefeed WITH updated, resolved. To apply rows in the order of their files, set format.resends to "apply".',
    );
  }
  const heading = headingOf(record, file);
  const after = optionalObject(record, "after");
  const before = after ? undefined : optionalObject(record, "before");
  // With diff, a delete that has no old row is of a row that no reader ever saw.
  if (!after && !before && record.has("before") && key.length > 1) return NO_EVENTS;

  // Otherwise a delete has only the key's values. Every other row shows whether the target's key gives their names.
  const names = before || (after && record.has("before")) ? [] : (context.keyOf?.(heading.table) ?? []);
  const misfit = () =>
    ambiguous(`the record's key is not (${names.map(quote).join(", ")}), which is the target's`, NAME_KEY);
  if (names.length > 0 && names.length !== key.length) throw misfit();
  const row = after ?? before ?? new Map(key.slice(0, names.length).map((value, at) => [names[at] ?? "", value]));
  const columnNamed = (name: string) => row.get(name) ?? [...row].find(([each]) => sameName(each, name))?.[1];
  const [keySlots, named] = [key.map((value) => value.slot()), names.map((name) => columnNamed(name)?.slot())];

  const updatedOf = field(record, "updated");
  const time = (values: Values) => updatedOf(values)?.slice(0, -17);
  const make = changeMaker({ op: after ? "upsert" : "delete", row: imageOf(heading, row), time });
  return (values, origin, events) => {
    const parts = keySlots.map((slot) => textOf(slot, values));
    if (named.some((slot, at) => textOf(slot, values) !== parts[at])) throw misfit();
    const change = make(values, origin);
    if (!comparesVersions) return void events.push(change);
    const updated = updatedOf(values) ?? "";
    if (!UPDATED.test(updated)) throw malformed('"updated" is not a time of CockroachDB\'s');
    events.push({ ...change, version: { row: JSON.stringify(parts), time: BigInt(updated.replace(".", "")) } });
  };
}

export const cockroachdb: Producer = {
  name: "cockroachdb",
  recognises: (record) =>
    (record.has("resolved") && record.size === 1) ||
    (record.has("after") && record.get("key")?.items() !== undefined && !record.has("op") && !record.has("table")),
  open: (file, context) => ({ compile: (record) => compile(record, file, context) }),
};
