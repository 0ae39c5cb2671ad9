/**
 * Keeps the database busy while batches go through at their first try. A batch is sent without waiting for the answer to
 * the one before, and a small commit goes whole in one round trip. If anything then fails, the run starts again from its token.
 */
import { AheadRefused } from "../model/errors.ts";
import { Channel } from "./channel.ts";
import type { AheadStatements } from "./dialect.ts";
import type { Planned } from "./planning/single-writes.ts";
import { COMMIT, type Reply, type Statement } from "./session.ts";
import type { Progress } from "./target.ts";

/** Past these, a round trip costs less than having the server check every count. */
const SMALL_COMMIT = { rows: 1000, statements: 32 };

/** Counted across writers, since a connection remembers the last one. */
let trips = 0;

export class AheadChannel extends Channel {
  /** A small first batch, which waits to see whether the commit follows it. */
  #held: readonly Planned[] | undefined;
  /** The trip that the next one must find to have succeeded. Undefined after a commit that was not sent ahead. */
  #lastTrip: string | undefined;
  #savepoints = 0;

  constructor(
    private readonly ahead: AheadStatements,
    ...parts: ConstructorParameters<typeof Channel>
  ) {
    super(...parts);
    const [, , , predecessor] = parts;
    if (predecessor instanceof AheadChannel) this.#lastTrip = predecessor.#lastTrip;
  }

  /** Inside a savepoint, the caller needs the answer at once. */
  get takesBatch(): boolean {
    return this.#savepoints === 0;
  }

  /** Returns once the trip before this one is answered. */
  async write(batch: readonly Planned[], rows: number): Promise<void> {
    this.#sendHeld();
    if (!this.opened && rows <= SMALL_COMMIT.rows && batch.length <= SMALL_COMMIT.statements) {
      this.#held = batch;
      return;
    }
    const { answered } = this;
    this.#sendBatch(batch);
    await Promise.all([answered, this.sent]);
  }

  override savepoint(name: string): void {
    this.#sendHeld();
    this.#savepoints++;
    super.savepoint(name);
  }

  override release(name: string): void {
    this.#savepoints--;
    super.release(name);
  }

  override send(statements: readonly Statement[]): Promise<Reply> {
    this.#sendHeld();
    return super.send(statements);
  }

  override async commit(progress: Progress): Promise<void> {
    // Removing a directive takes the stored ones, which come with the answer to the first trip.
    if (this.#held === undefined || progress.spentDirectives.length > 0) {
      this.#sendHeld();
      this.#lastTrip = undefined;
      return await super.commit(progress);
    }
    const { expecting } = this.ahead;
    const after = this.#lastTrip === undefined ? this.answered : this.sent;
    const statements = [
      this.#follow(),
      ...this.#held.map(({ statement, expect }) => (expect === undefined ? statement : expecting(statement, expect))),
      expecting(this.bookkeeping.advanceToken(progress), 1),
      ...this.bookkeeping.saveProgress(progress),
      COMMIT,
    ];
    this.#held = undefined;
    await this.trip(after, () => statements, refuseUnless([]));
  }

  #sendHeld(): void {
    if (this.#held) this.#sendBatch(this.#held);
    this.#held = undefined;
  }

  /** Its commit waits for the answer, so the counts can be checked here. */
  #sendBatch(batch: readonly Planned[]): void {
    const statements = [this.#follow(), ...batch.map(({ statement }) => statement)];
    void this.trip(this.sent, () => statements, refuseUnless([undefined, ...batch.map(({ expect }) => expect)]));
  }

  /**
   * Makes a trip fail unless the one before it has succeeded. Behind a failed BEGIN it would otherwise commit by itself,
   * and behind a failed COMMIT it could pass a fence that another runner had just moved.
   */
  #follow(): Statement {
    const last = this.#lastTrip;
    this.#lastTrip = String(++trips);
    return this.ahead.follow(last, this.#lastTrip);
  }
}

const refuseUnless =
  (counts: readonly (number | undefined)[]) =>
  ({ results, error }: Reply): void => {
    if (error || results.some(({ count }, at) => count !== (counts[at] ?? count))) throw new AheadRefused();
  };
