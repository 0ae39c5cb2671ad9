import type { FormatSettings } from "../../../config/format.ts";
import type { Cell } from "../../../model/change.ts";
import type { ReadContext } from "../../format.ts";
import { quote } from "../../record/fields.ts";
import { fieldsOf, type Members, type Schema } from "../../record/record.ts";
import type { Heading, Image, Reading, RowColumn } from "../../record/rows.ts";
import { imageByQuoting } from "../values/quoting.ts";
import { configuredType, forColumn } from "../values/types.ts";
import { readingOf, sourceTypeOf } from "./schema.ts";
import { decoderOf, type SchemalessColumn } from "./schemaless.ts";
import { unavailableTest } from "./unavailable.ts";
import { isNegative, LIST_UNSIGNED, refuseHugeNegative, UNSIGNED, unsignedByTarget, unwrapped } from "./unsigned.ts";

function schemalessReading(column: SchemalessColumn, mayWrap: boolean): Reading {
  const type = configuredType(column.settings, column, column.name);
  // The conversion from an array type would repeat what the decoder does.
  if (type && type.kind !== "array") return { type, decoder: () => decoderOf(column, type) };
  return {
    decoder(target) {
      const [check, decode] = [mayWrap && !column.quoted && unsignedByTarget(target), decoderOf(column, target)];
      return check && decode ? (cell) => decode(check(cell)) : check || decode;
    },
  };
}

/** Makes the images of one file's records. */
export class Images {
  private readonly isUnavailable: (cell: Cell) => boolean;
  private readonly decoding: string;
  private readonly settings: FormatSettings;
  private readonly unsigned: Record<string, true>;

  constructor(private readonly context: ReadContext) {
    const { settings } = context;
    this.settings = settings;
    this.unsigned = Object.fromEntries((settings.unsignedColumns ?? []).map((name) => [name, true]));
    this.isUnavailable = unavailableTest(settings.unavailableValue);
    this.decoding = `debezium ${JSON.stringify([settings.binary, settings.decimals, settings.timeUnit])}`;
  }

  /** `added` are columns of the producer's own. */
  of(heading: Heading, row: Members, schema: Schema | undefined, added: readonly RowColumn[] = []): Image {
    const { table, sourceEngine } = heading;
    const fields = fieldsOf(schema);
    const mayWrap = sourceEngine === "mysql" && this.settings.unsignedColumns === undefined;
    const columns = Array.from(row, ([name, value]): RowColumn => {
      const field = fields.get(name);
      const slot = value.slot();
      const isLong = field?.type === "int64" && !field.name && sourceTypeOf(field) === undefined;
      if ((!field || isLong) && forColumn(this.unsigned, { table, name })) {
        return { ...(field && { type: UNSIGNED }), convert: unwrapped, name, slot };
      }
      const reading = field && this.guarded(readingOf(field, this.settings));
      return { ...reading, ...(isLong && mayWrap && this.maybeUnsigned(name)), name, slot };
    });
    // Two logical types can share a column type and differ in their decoders.
    const decoders = columns.map(({ name, decoder }) => [fields.get(name)?.name, decoder !== undefined]);
    const decoding = this.decoding + JSON.stringify([mayWrap, decoders]);
    const { cells: read, layout } = imageByQuoting(
      heading,
      [...columns, ...added],
      decoding,
      (name, quoted) => schemalessReading({ table, name, sourceEngine, quoted, settings: this.settings }, mayWrap),
      new Set(columns.filter(({ name }) => !fields.has(name))),
    );
    return {
      cells: (values) => {
        const cells = read(values);
        for (let index = 0; index < cells.length; index++)
          if (this.isUnavailable(cells[index])) cells[index] = undefined;
        return cells;
      },
      layout,
    };
  }

  /** A 64-bit integer that may be signed or not. */
  private maybeUnsigned(name: string): Reading {
    const message = `Column ${quote(name)} holds a negative number, which is also how Debezium writes a large BIGINT UNSIGNED. ${LIST_UNSIGNED}`;
    return {
      decoder: (target) => unsignedByTarget(target) ?? refuseHugeNegative,
      convert: (cell) => {
        if (isNegative(cell)) this.context.warn("debezium-unsigned", message);
        return cell;
      },
    };
  }

  /** The placeholder has to reach `cells` as it is. */
  private guarded(reading: Reading): Reading {
    const { convert } = reading;
    return convert
      ? { ...reading, convert: (cell, quoted) => (this.isUnavailable(cell) ? cell : convert(cell, quoted)) }
      : reading;
  }
}
