/** All that is remembered of one column's values, in constant space. */

import type { ValueSettings } from "../../config/mapping.ts";
import { cleanerFor } from "../../mapping/values.ts";
import type { Cell, ColumnType, SourceColumn } from "../../model/change.ts";
import { unlessBad } from "../../model/errors.ts";
import type { FilePosition } from "../../model/events.ts";
import { detached } from "../../values/text.ts";
import { hasDecimal, type TypeLimits } from "../dialect.ts";
import { holds, mergeDeclared } from "../types/declared.ts";
import { type Guess, type Guesser, join, TEXT } from "../types/guess.ts";
import type { Budget } from "./uniqueness.ts";

export interface SurveyContext {
  readonly limits: TypeLimits;
  readonly values: ValueSettings;
  readonly guess: Guesser;
  readonly budget: Budget;
}

export type Observer = (cell: NonNullable<Cell>) => void;

const MOST_LABELS = 100;
const LONGEST_LABEL = 63;

export class ColumnSurvey {
  /** Some change writes to it. Otherwise only old rows name it. */
  written = false;
  /** What its values call for, whatever is declared. */
  guessed: Guess | undefined;
  /** A value has a NUL character, which would halt the stream whatever text type the column got. */
  unstorable = false;
  /** The type that the last layout declared. */
  latest: ColumnType | undefined;
  /** Its first few distinct values, in case the target's column is an enum. */
  readonly labels = new Set<string>();
  private declared: ColumnType | undefined;
  private disproved = false;

  constructor(
    readonly name: string,
    readonly first: FilePosition,
    private readonly context: SurveyContext,
  ) {}

  /** Notes the type that a layout declares, and returns the function to call with each of its cells. */
  observer(source: SourceColumn): Observer {
    if (source.type) this.declare(source.type);
    this.latest = source.type ?? this.latest;
    const { limits, values } = this.context;
    const { declared } = this;
    const clean = declared && declared.kind !== "text" ? cleanerFor(declared, undefined, values) : undefined;
    const fits = (type: ColumnType, cell: NonNullable<Cell>) => {
      const decoded = source.decoder?.(type)?.(cell) ?? cell;
      const cleaned = clean ? clean(decoded) : decoded;
      return cleaned === null || cleaned === undefined || holds(type, cleaned, limits);
    };
    const mayBeEnum = ["text", "other", undefined].includes(source.type?.kind);
    const refusesNul = !limits.storesNul && values.nulCharacters === "halt";
    return (cell) => {
      this.unstorable ||= refusesNul && typeof cell === "string" && cell.includes("\0");
      if (mayBeEnum && this.labels.size < MOST_LABELS) this.noteLabel(source, cell);
      if (this.guessed !== TEXT) this.widen(source, cell);
      const type = this.declared;
      if (type && !this.disproved) this.disproved = !unlessBad(() => fits(type, cell));
    };
  }

  /** `guess` is set if the type is a guess: the comment that says so. */
  choose(): { type: ColumnType; guess: string | undefined } {
    const { declared, guessed } = this;
    const { limits } = this.context;
    const lacksScale = declared?.kind === "decimal" && !limits.unconstrainedDecimal && !hasDecimal(declared, limits);
    if (declared && !this.disproved && !lacksScale) return { type: declared, guess: undefined };
    if (!guessed) return { type: TEXT, guess: "guessed: the files have no value for it" };
    const because = guessed.because ?? (declared && "the declared type would not hold its values here");
    return { type: guessed, guess: because ? `guessed: ${because}` : "guessed" };
  }

  private noteLabel({ decoder }: SourceColumn, cell: NonNullable<Cell>): void {
    if (typeof cell !== "string" || cell.length > LONGEST_LABEL) return;
    const label = unlessBad(() => decoder?.({ kind: "text" })?.(cell) ?? cell);
    if (typeof label === "string") this.labels.add(detached(label));
  }

  private declare(type: ColumnType): void {
    // Values that came before the first declaration were never tried against it.
    const merged = this.declared ? mergeDeclared(this.declared, type) : this.guessed ? undefined : type;
    this.disproved ||= merged === undefined;
    this.declared = merged ?? this.declared;
  }

  private widen({ decoder }: SourceColumn, cell: NonNullable<Cell>): void {
    let guess = this.context.guess(cell);
    if (!guess) return;
    const type = guess;
    // Under that type the reader would take the value for something else, such as base64.
    if (decoder && type.kind !== "text" && unlessBad(() => decoder(type)?.(cell) ?? cell) !== cell) guess = TEXT;
    this.guessed = this.guessed ? join(this.guessed, guess, this.context.limits) : guess;
  }
}
