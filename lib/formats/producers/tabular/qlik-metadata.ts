/** The `.dfm` file that Qlik Replicate can write beside each data file. */
import { text } from "node:stream/consumers";
import type { SourceEngine } from "../../../model/change.ts";
import { Halt } from "../../../model/errors.ts";
import type { Description, InputFile } from "../../format.ts";
import { MIB, overLimit } from "../../limits.ts";
import { COMPLETE_COPY, unreadable } from "../../unreadable.ts";

const LIMIT_MIB = 4;

const ENGINES: readonly (readonly [RegExp, SourceEngine])[] = [
  [/postgres/i, "postgres"],
  [/mysql|mariadb/i, "mysql"],
  [/oracle/i, "oracle"],
  [/sql ?server|azure sql/i, "sqlserver"],
  [/db2/i, "db2"],
];

/** It comes from a file, so nothing in it is sure. */
interface Metadata {
  readonly taskInfo?: { readonly sourceEndpointType?: unknown };
  readonly formatInfo?: { readonly options?: Readonly<Record<string, unknown>> };
  readonly dataInfo?: { readonly columns?: unknown };
}

/** Qlik takes a delimiter as characters, or as `0x` and their bytes. */
function option(value: unknown): string | undefined {
  if (typeof value !== "string") return undefined;
  return /^0x(?:[\da-f]{2})+$/i.test(value) ? Buffer.from(value.slice(2), "hex").toString() : value;
}

function dialectOf(options: Readonly<Record<string, unknown>> = {}): Description["dialect"] {
  const allowed = {
    fieldDelimiter: /^[^"\r\n]$/,
    recordDelimiter: /^(?:\r?\n|(?:\\r)?\\n)$/,
    quoteChar: /^"?$/,
    escapeChar: /^"?$/,
  };
  for (const [name, pattern] of Object.entries(allowed)) {
    const value = option(options[name]);
    if (value === undefined || pattern.test(value)) continue;
    throw unreadable(
      `${name} is ${JSON.stringify(value)}, which Tidegate does not read`,
      "In Qlik's target endpoint, use one character between fields, a line break between records, and a double quote to quote and to escape.",
    );
  }
  return {
    delimiter: option(options.fieldDelimiter),
    quoted: options.quoteChar !== "",
    nullValue: option(options.nullValue),
  };
}

function describe(metadata: Metadata | null): Description {
  const listed = metadata?.dataInfo?.columns;
  if (!Array.isArray(listed) || listed.length === 0 || listed.some((column) => typeof column?.name !== "string")) {
    throw unreadable("the metadata file lists no columns", COMPLETE_COPY);
  }
  const namesBy = (rank: string): string[] =>
    listed
      .toSorted((one, other) => one[rank] - other[rank])
      .flatMap((column) => (rank === "ordinal" || column[rank] > 0 ? column.name : []));
  const key = namesBy("primaryKeyPos");
  const sourceEngine = ENGINES.find(([pattern]) => pattern.test(String(metadata?.taskInfo?.sourceEndpointType)))?.[1];
  return {
    columns: namesBy("ordinal"),
    source: { sourceEngine, ...(key.length > 0 && { key }) },
    dialect: dialectOf(metadata?.formatInfo?.options ?? undefined),
  };
}

/** The file, with the description that its metadata file gives. */
export async function withMetadata(file: InputFile): Promise<InputFile> {
  const { metadata } = file;
  if (!metadata) return file;
  if (metadata.size > LIMIT_MIB * MIB) {
    const cause = `the metadata file is over the limit of ${LIMIT_MIB} MiB`;
    throw overLimit(cause, "Check that Qlik Replicate wrote it.").at(metadata.name);
  }
  const json = await text(metadata.read());
  try {
    return { ...file, description: describe(JSON.parse(json)) };
  } catch (error) {
    const halt = error instanceof Halt ? error : unreadable("the metadata file is not valid JSON", COMPLETE_COPY);
    throw halt.at(metadata.name);
  }
}
