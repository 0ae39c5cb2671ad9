/** The messages of `tidegate ddl-trigger`. Each describes one table before and after a statement. */
import * as z from "zod";
import type { ColumnSpec, Ddl, Partition, PartitionBound, TableName } from "../../model/change.ts";
import { typeNamed } from "../producers/values/types.ts";

const named = { schema: z.string(), name: z.string() };
const partitionKey = z.object({ method: z.enum(["range", "list", "hash"]), columns: z.array(z.string()) });

const column = z.object({
  number: z.int(),
  name: z.string(),
  type: z.string(),
  nullable: z.boolean(),
  labels: z.array(z.string()).nullable(),
});

const description = z.object({
  ...named,
  columns: z.array(column),
  key: z.array(z.int()),
  partitionBy: partitionKey.nullable(),
  partition: z.object({ ...named, by: partitionKey, bound: z.string() }).nullable(),
});

const message = z.object({
  before: description.nullable(),
  after: description.nullable(),
  /** By the name of an added column, what all the old rows got. It is left out if they differ. */
  fills: z.record(z.string(), z.string().nullable()).default({}),
  /** An expression computed the values of the columns whose type was set. */
  computed: z.boolean().default(false),
  /** The table got rows while it was unlogged. */
  unlogged: z.boolean().default(false),
});

type Description = z.output<typeof description>;

const nameOf = ({ schema, name }: TableName): TableName => ({ schema, name });

const specOf = ({ name, type, nullable, labels }: z.output<typeof column>): ColumnSpec => ({
  name,
  type: typeNamed("postgres", type),
  nullable,
  ...(labels && { labels }),
});

const keyOf = ({ key, columns }: Description): string[] =>
  key.flatMap((number) => columns.find((each) => each.number === number)?.name ?? []);

/** Only the values are taken from a bound such as `FOR VALUES FROM ('a') TO (MAXVALUE)`. */
function boundOf(sql: string, method: string): PartitionBound {
  if (sql === "DEFAULT") return { method: "default" };
  const tokens: string[] = sql.match(/'(?:[^']|'')*'|[^\s(),]+/g) ?? [];
  const values = (some: string[]) =>
    some.map((token) => {
      if (token.startsWith("'")) return token.slice(1, -1).replaceAll("''", "'");
      return /^(?:NULL|M(?:IN|AX)VALUE)$/.test(token) ? null : token;
    });
  if (method === "hash") return { method, modulus: Number(tokens[4]), remainder: Number(tokens[6]) };
  if (method === "list") return { method, values: values(tokens.slice(3)) };
  const to = tokens.indexOf("TO");
  return { method: "range", from: values(tokens.slice(3, to)), to: values(tokens.slice(to + 1)) };
}

const partitionOf = ({ partition }: Description): Partition | undefined =>
  partition
    ? { parent: nameOf(partition), columns: partition.by.columns, bound: boundOf(partition.bound, partition.by.method) }
    : undefined;

function columnChanges(before: Description, after: Description, { fills, computed }: z.output<typeof message>): Ddl[] {
  const table = nameOf(after);
  const dropped = before.columns.filter(({ number }) => !after.columns.some((each) => each.number === number));
  const changes: Ddl[] = dropped.map(({ name }) => ({ action: "drop-column", table, name }));
  let isRetyped = false;
  for (const now of after.columns) {
    const old = before.columns.find(({ number }) => number === now.number);
    const column = specOf(now);
    if (!old) {
      const fill = Object.hasOwn(fills, now.name) ? fills[now.name] : undefined;
      changes.push({ action: "add-column", table, column, fill });
      continue;
    }
    if (old.name !== now.name) changes.push({ action: "rename-column", table, name: old.name, to: now.name });
    const retyped = old.type !== now.type;
    const relabelled = !retyped && old.labels?.some((label) => !now.labels?.includes(label)) === true;
    isRetyped ||= retyped;
    if (!retyped && old.nullable === now.nullable && String(old.labels) === String(now.labels)) continue;
    // An enum that is only renamed or moved is still the same type.
    const was = old.labels && now.labels ? column.type : specOf(old).type;
    changes.push({ action: "change-column", table, column, was, rewrites: relabelled || (retyped && computed) });
  }
  if (computed && !isRetyped) changes.push({ action: "unknown", table, what: "new values for a column, by USING" });
  if (String(before.key) === String(after.key)) return changes;
  const key = (names: string[]): Ddl => ({ action: "change-key", table, key: names, replaces: before.key.length > 0 });
  // MySQL would shorten a key that loses a column, and could find it no longer unique.
  const losesColumn = dropped.some(({ number }) => before.key.includes(number));
  return [...(losesColumn ? [key([])] : []), ...changes, key(keyOf(after))];
}

/** Debezium encodes the message's bytes by its `binary.handling.mode`. */
function decoded(content: unknown): unknown {
  if (typeof content !== "string") return JSON.parse(Buffer.from(z.instanceof(Uint8Array).parse(content)).toString());
  if (content.startsWith("{")) return JSON.parse(content);
  return JSON.parse(Buffer.from(content, /^7b/i.test(content) ? "hex" : "base64").toString());
}

export function readTriggerMessage({ content }: { readonly content?: unknown }): Ddl[] {
  const given = message.parse(decoded(content));
  const { before, after } = given;
  if (!after) return before ? [{ action: "drop-table", table: nameOf(before), partition: partitionOf(before) }] : [];
  const [table, partition] = [nameOf(after), partitionOf(after)];
  if (given.unlogged) return [{ action: "unknown", table, what: "SET LOGGED", addsRows: true }];
  if (!before) {
    const [columns, partitionBy] = [after.columns.map(specOf), after.partitionBy ?? undefined];
    return [{ action: "create-table", table, columns, key: keyOf(after), partitionBy, partition }];
  }
  const left = partitionOf(before);
  const changes: Ddl[] = [];
  if (before.schema !== after.schema || before.name !== after.name) {
    changes.push({ action: "rename-table", table: nameOf(before), to: table });
  }
  if (left && !partition) return [...changes, { action: "detach-partition", table, partition: left }];
  if (partition && !left) return [...changes, { action: "attach-partition", table, partition }];
  // A partition's columns change with its parent's, which has a message of its own.
  return partition ? changes : [...changes, ...columnChanges(before, after, given)];
}
