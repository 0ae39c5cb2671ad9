import { streamSchema } from "../../lib/config/stream.ts";
import { Mapper } from "../../lib/mapping/mapper.ts";
import { parseTableName } from "../../lib/mapping/names.ts";
import { JsonText } from "../../lib/model/change.ts";
import { Halt } from "../../lib/model/errors.ts";

function encode(cell) {
  if (cell instanceof Uint8Array) return `\\x${Buffer.from(cell).toString("hex")}`;
  return cell instanceof JsonText ? cell.text : String(cell);
}

/** From `{ "public.t": "id integer key, v text, total decimal generated, n integer required" }`. */
function catalogOf(definitions, engine = "postgres") {
  const tables = Object.entries(definitions).map(([qualified, definition]) => {
    const words = definition.split(", ").map((column) => column.split(" "));
    const columns = words.map(([name, kind, ...marks]) => ({
      name,
      type: { kind },
      nullable: !marks.includes("key") && !marks.includes("required"),
      generated: marks.includes("generated"),
      encode,
    }));
    const { schema = "public", name } = parseTableName(qualified);
    return { schema, name, columns, key: words.flatMap((column, index) => (column.includes("key") ? [index] : [])) };
  });
  const schemas = [...new Set(["public", ...tables.map((table) => table.schema)])];
  return {
    engine,
    version: "1",
    defaultSchema: "public",
    schemas,
    tables,
    withKey: (table, key) => ({ ...table, key }),
  };
}

/** `extra.columns` adds to the source columns by name, and the rest of `extra` to the layout. */
export function changeOf(op, table, row = {}, before = undefined, { columns = {}, ...extra } = {}) {
  const layoutOf = (image) => ({
    table: parseTableName(table),
    columns: Object.keys(image).map((name) => ({ name, ...columns[name] })),
    ...extra,
  });
  return {
    kind: "change",
    op,
    layout: layoutOf(row),
    cells: Object.values(row),
    oldLayout: before && layoutOf(before),
    oldCells: before && Object.values(before),
    tx: "7",
    time: undefined,
    record: "",
    line: 12,
    end: 0,
  };
}

export function mapperFor(definitions, stream = {}, stored = {}) {
  const warnings = [];
  const catalog = definitions && catalogOf(definitions);
  const mapper = new Mapper(streamSchema.parse(stream), catalog, (_, message) => warnings.push(message), stored);
  const row = (...args) => mapper.map(changeOf(...args), "f.jsonl");
  return { mapper, catalog, warnings, row, map: (...args) => summary(row(...args)) };
}

/** A row by column names, with what is not sent left out. */
export function summary(row) {
  if (!row) return undefined;
  const named = (values) =>
    Object.fromEntries(
      values.flatMap((value, at) => (value === undefined ? [] : [[row.table.columns[at].name, value]])),
    );
  return {
    op: row.op,
    values: row.values.length > 0 ? named(row.values) : undefined,
    old: row.old && named(row.old),
    ifMissing: row.ifMissing,
  };
}

export function haltOf(action) {
  try {
    action();
  } catch (error) {
    if (error instanceof Halt) return { ...error.details, message: error.message };
    throw error;
  }
  throw new Error("It did not halt.");
}
