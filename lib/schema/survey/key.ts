/** Finds a table's key. A wrong one would merge rows silently, so a guess needs both a hint and proof. */

import { lettersOf } from "../../mapping/settings.ts";
import type { Cell, Change } from "../../model/change.ts";
import { type Budget, Uniqueness } from "./uniqueness.ts";

/** A row's cell, by target column. */
export type Image = (column: string) => Cell;

export interface ChosenKey {
  readonly columns: readonly string[];
  /** The comment that says why it is a guess, or why there is no key. */
  readonly guess: string | undefined;
  /** A weak guess, which is used only in SQL that a person will read first. */
  readonly slight?: boolean;
  /** Nothing but its name suggests it. */
  readonly byName?: boolean;
}

const NO_KEY = 'No key was found, so a row that comes twice is added twice. Add one here, or as "key" under "tables"';

const UNPROVED =
  "A column is named like a key, but has too many values to prove that none repeats. If it is the key, add it";

/** `id`, `pk`, or for a table `categories` the likes of `category_id` and `CategoriesID`. */
function isNamedLikeKey(column: string, table: string): boolean {
  const plural = lettersOf(table);
  const stems = ["", plural, plural.replace(/s$/, ""), plural.replace(/es$/, ""), plural.replace(/ies$/, "y")];
  return lettersOf(column) === "pk" || stems.some((stem) => lettersOf(column) === `${stem}id`);
}

export class KeySurvey {
  /** The key that the files name. */
  named: readonly string[] | undefined;
  /** An update came with no old row, so only a key can find its row. */
  needed = false;
  private changesRows = false;
  /** The columns that every old row gave. */
  private identity: readonly string[] | undefined;
  private readonly candidates = new Map<string, Uniqueness>();
  private widestWithoutNulls = 0;
  private begun = false;

  constructor(
    private readonly table: string,
    private readonly budget: Budget,
  ) {}

  /** A key is in the first row as in every other, so that row's columns are the only candidates. */
  begin(columns: readonly string[]): void {
    if (this.begun || columns.length === 0) return;
    this.begun = true;
    const named = columns.filter((column) => isNamedLikeKey(column, this.table));
    for (const column of [...named, ...columns.slice(0, 1)]) this.candidates.set(column, new Uniqueness(this.budget));
  }

  oldRowGave(columns: readonly string[], omitsNulls: boolean): void {
    if (omitsNulls) this.widestWithoutNulls = Math.max(this.widestWithoutNulls, columns.length);
    this.identity = this.identity?.filter((column) => columns.includes(column)) ?? columns;
  }

  add({ op }: Change, row: Image, old: Image | undefined, file: string): void {
    this.changesRows ||= op === "update" || op === "delete";
    this.needed ||= op === "update" && old === undefined;
    if (this.named) return;
    for (const [column, values] of this.candidates) {
      const [now, before] = [row(column), old?.(column)];
      if (op === "truncate") values.clear();
      else if (op === "delete") values.remove(now);
      else if (op !== "update") values.add(now, file);
      else {
        values.remove(before ?? now);
        values.add(now === undefined ? before : now, file);
      }
    }
  }

  /** `width` is the number of the table's columns. `oldRowsAreKeys` says that a part of an old row is always a key. */
  choose(width: number, oldRowsAreKeys: boolean): ChosenKey {
    if (this.named) return { columns: this.named, guess: undefined };
    const fit = [...this.candidates.keys()].filter((column) => this.isFit(column));
    const { identity = [] } = this;
    // A whole old row that leaves out its NULLs looks like a part too, but it varies, or has most of the columns.
    const mayBeWhole = this.widestWithoutNulls > Math.min(identity.length, width / 2);
    const isPart = identity.length > 0 && identity.length < width && !mayBeWhole;
    if (isPart && (oldRowsAreKeys || (identity.length === 1 && fit.includes(identity[0] ?? "")))) {
      return { columns: identity, guess: "guessed: it is all that updates and deletes give of the old row" };
    }
    const named = fit.find((column) => isNamedLikeKey(column, this.table));
    if (named !== undefined) {
      const proof = this.candidates.get(named)?.complete ? "no value repeats" : "its first values do not repeat";
      return { columns: [named], guess: `guessed from its name, and because ${proof}`, byName: true };
    }
    if (!this.needed) return { columns: [], guess: this.isUnproved() ? UNPROVED : NO_KEY };
    const unfit = identity.length === 1 && this.candidates.has(identity[0] ?? "");
    if (isPart && !unfit)
      return { columns: identity, guess: "guessed: updates need a key, and old rows give this", slight: true };
    if (fit.length === 0) return { columns: [], guess: NO_KEY };
    return {
      columns: fit.slice(0, 1),
      guess: "guessed: updates need a key, and no value of the first column repeats",
      slight: true,
    };
  }

  private isUnproved(): boolean {
    return [...this.candidates].some(
      ([name, { unfit, complete }]) => isNamedLikeKey(name, this.table) && !unfit && !complete,
    );
  }

  private isFit(column: string): boolean {
    const values = this.candidates.get(column);
    if (!values || values.unfit) return false;
    return this.changesRows || (values.complete && !values.repeatsAcrossFiles);
  }
}
