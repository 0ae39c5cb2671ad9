import type { Profile } from "../tables/profile.ts";

const MOST_BATCHES_UNFOLDED = 64;

/** What earlier batches showed about each table, so that the next does not fail in the same way first. */
export class Hints {
  /** Tables whose last changes met conflicts. Their keys are looked up in advance. */
  readonly conflicting = new Set<Profile>();
  /** The last batches in a row that went through at their first try, with no conflict. */
  cleanBatches = 0;
  readonly #backoffs = new Map<Profile, { batches: number; until: number }>();
  #batch = 0;

  /** The tables that go row by row for now. */
  readonly unfolded = { has: (profile: Profile): boolean => (this.#backoffs.get(profile)?.until ?? 0) > this.#batch };

  nextBatch(): void {
    this.#batch++;
  }

  /** Its changes failed as a set and then went through singly. Each time that recurs, folding waits twice as long. */
  stopFolding(profile: Profile): void {
    const last = this.#backoffs.get(profile);
    const again = last !== undefined && this.#batch <= last.until + last.batches;
    const batches = again ? Math.min(2 * last.batches, MOST_BATCHES_UNFOLDED) : 1;
    this.#backoffs.set(profile, { batches, until: this.#batch + batches });
  }
}
