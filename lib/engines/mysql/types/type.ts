import type { Fingerprint } from "../../../apply/facts.ts";
import type { ColumnType, FieldForm } from "../../../model/change.ts";
import { itself } from "../../common/formatting.ts";

/** A column as the catalog declares it. */
export interface Declared {
  /** As in `varchar`. */
  readonly dataType: string;
  /** As in `int unsigned` or `enum('a','b')`. */
  readonly declared: string;
  readonly charset: string | null;
  readonly collation: string | null;
  readonly characters: number;
  readonly bytes: number;
  readonly precision: number;
  readonly scale: number | undefined;
  /** Digits of a second. */
  readonly fraction: number;
}

/** How the values of one column type are formatted, sent and compared. */
export interface MysqlType {
  readonly type: ColumnType;
  /**
   * Gives a value's canonical text, or throws `BadValue`. Even in strict mode MySQL rounds, trims and guesses,
   * so it is handed nothing that it would have to interpret.
   */
  format(text: string): string;
  /** Dates and times that `format` would return as they are. */
  readonly verbatim?: RegExp;
  /** LOAD DATA reads a field of this form as it would what `format` makes of it, or else warns. */
  readonly form?: FieldForm | undefined;
  /** By default, bytes are UTF-8 text. */
  readonly fromBytes?: (bytes: Uint8Array) => string;
  /** SQL for a value that `format` gave. */
  literal(value: string): string;
  /** Makes a literal, or a column of them, compare as the column's own values do. */
  typed(sql: string): string;
  /** By default, the column takes whatever `format` gives. */
  readonly accepts?: (value: string) => boolean;
  readonly fingerprint: Fingerprint | undefined;
  readonly exact: boolean;
  /** What `typed` gives behaves in any expression as the column does. */
  readonly vettable: boolean;
}

/** For a type whose values are equal just when the texts that `format` gives are. */
export const EXACT = { typed: itself, fingerprint: itself, exact: true, vettable: true } as const;
