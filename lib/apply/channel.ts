/** Sends the statements of one target transaction. It checks the fence first, and holds savepoints for the next round trip. */

import { Outdated } from "../model/errors.ts";
import type { Driver } from "./dialect.ts";
import type { TargetCatalog } from "./facts.ts";
import { COMMIT, faultOf, plain, type Reply, type Result, type Statement } from "./session.ts";
import type { Progress, Reject } from "./target.ts";

/** What one transaction sends to Tidegate's own tables. The store of those tables supplies it. */
export interface Bookkeeping {
  /** Goes first, and waits for any commit in flight. */
  readonly lock: Statement;
  /** Takes the result of `lock`. Throws `Fenced` if the restart token has moved. */
  checkFence(lock: Result): void;
  keepRejects(rejects: readonly Reject[]): Statement[];
  dropRejects(id: string): Statement[];
  /** Counts 1 if the fence holds. If the commit spends a directive, call it only after `checkFence`. */
  advanceToken(progress: Progress): Statement;
  /** All else that a commit stores. */
  saveProgress(progress: Progress): Statement[];
}

export const catalogChanged = (): Outdated => new Outdated("a table's definition changed in the target");

export class Channel {
  /** Settles when the connection's last trip is on the wire, or never will be. */
  protected sent: Promise<unknown>;
  /** Settles when that trip is answered, and fails if an earlier one has. */
  protected answered: Promise<unknown>;
  #opened = false;
  #queued: Statement[] = [];

  /** `predecessor` is the transaction before this one on the connection, whose commit may not be answered yet. */
  constructor(
    private readonly driver: Driver,
    private readonly catalog: TargetCatalog,
    protected readonly bookkeeping: Bookkeeping,
    predecessor: Channel | undefined,
  ) {
    this.sent = predecessor?.sent ?? Promise.resolve();
    this.answered = predecessor?.answered ?? Promise.resolve();
  }

  get opened(): boolean {
    return this.#opened;
  }

  savepoint(name: string): void {
    this.#queued.push(plain(`SAVEPOINT ${name}`));
  }

  release(name: string): void {
    this.#queued.push(plain(`RELEASE SAVEPOINT ${name}`));
  }

  undo(name: string): void {
    this.#queued.push(plain(`ROLLBACK TO SAVEPOINT ${name}`));
    this.release(name);
  }

  /** The first trip goes right behind the last transaction's COMMIT. */
  send(statements: readonly Statement[]): Promise<Reply> {
    return this.trip(this.#opened ? this.answered : this.sent, () => statements);
  }

  async mustRun(statements: readonly Statement[]): Promise<void> {
    throwFault(await this.send(statements));
  }

  /** Sends COMMIT once the fence has been seen to hold. */
  async commit(progress: Progress): Promise<void> {
    const { bookkeeping } = this;
    if (!this.#opened) void this.send([]);
    const statements = () => [bookkeeping.advanceToken(progress), ...bookkeeping.saveProgress(progress), COMMIT];
    await this.trip(this.answered, statements, throwFault);
  }

  /** Runs statements that may fail, and that leave nothing behind. */
  async explore(statements: readonly Statement[]): Promise<Reply> {
    this.savepoint("exploring");
    const reply = await this.send(statements);
    this.undo("exploring");
    return reply;
  }

  async checkCatalog(): Promise<void> {
    await this.mustRun([]);
    if ((await this.driver.catalogVersion()) !== this.catalog.version) throw catalogChanged();
  }

  /** If the result is not awaited, its error is thrown by the next trip. */
  protected trip(
    after: Promise<unknown>,
    statements: () => readonly Statement[],
    check?: (reply: Reply) => void,
  ): Promise<Reply> {
    const { dialect, session } = this.driver;
    const opening = !this.#opened;
    const start = opening ? [dialect.begin, this.bookkeeping.lock] : [];
    const lead = [...start, ...(opening && this.catalog.deferrable ? dialect.defer : []), ...this.#queued];
    this.#opened = true;
    this.#queued = [];
    const sent = after.then(() => ({ reply: session.send(lead.concat(statements())) }));
    const answered = Promise.all([sent.then(({ reply }) => reply), this.answered]).then(([{ results, error }]) => {
      if (opening && results[1]) this.bookkeeping.checkFence(results[1]);
      if (error && results.length < lead.length) throw faultOf(error);
      const reply = { results: results.slice(lead.length), error };
      check?.(reply);
      return reply;
    });
    answered.catch(() => undefined);
    [this.sent, this.answered] = [sent, answered];
    return answered;
  }
}

function throwFault({ error }: Reply): void {
  if (error) throw faultOf(error);
}
