/** Tells whether a column could be a key, in bounded memory. */
import type { Cell } from "../../model/change.ts";
import { detached } from "../../values/text.ts";

/** Values remembered at once, over all the tables of a survey. */
export const REMEMBERED_VALUES = 1_000_000;

export interface Budget {
  left: number;
}

/** 52 bits. A collision can only make a key look unfit, which is the safe mistake. */
function hashOf(text: string): number {
  let [high, low] = [0x811c9dc5, 0x9e3779b9];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    high = Math.imul(high ^ code, 0x01000193);
    low = Math.imul((low ^ code ^ (low >>> 15)) + high, 0x85ebca6b);
  }
  return (high >>> 12) * 2 ** 32 + (low >>> 0);
}

export class Uniqueness {
  /** A row had no value in it, or one file added the same value twice. */
  unfit = false;
  /** Two files added the same value, as a snapshot and the changes that overlap it may. */
  repeatsAcrossFiles = false;
  private readonly files = new Map<number, string>();
  private overflowed = false;
  private rising = true;
  private last = "";

  constructor(private readonly budget: Budget) {}

  /** No value was missed: all fitted in memory, or each was greater than the last. */
  get complete(): boolean {
    return !this.overflowed || this.rising;
  }

  add(cell: Cell, file: string): void {
    if (typeof cell !== "string") this.giveUp();
    else if (!this.unfit) this.remember(cell, file);
  }

  remove(cell: Cell): void {
    if (cell === undefined) return;
    if (typeof cell !== "string") this.giveUp();
    else if (this.files.delete(hashOf(cell))) this.budget.left++;
  }

  clear(): void {
    this.budget.left += this.files.size;
    this.files.clear();
  }

  private remember(value: string, file: string): void {
    this.rising &&= value.length === this.last.length ? value > this.last : value.length > this.last.length;
    if (this.rising) this.last = detached(value);
    const hash = hashOf(value);
    const earlier = this.files.get(hash);
    if (earlier === file) this.giveUp();
    else if (earlier === undefined && this.budget.left === 0) this.overflowed = true;
    else {
      if (earlier === undefined) this.budget.left--;
      else this.repeatsAcrossFiles = true;
      this.files.set(hash, file);
    }
  }

  private giveUp(): void {
    this.unfit = true;
    this.clear();
  }
}
