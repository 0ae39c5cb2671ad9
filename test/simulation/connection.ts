// One connection to the database in memory: a run's target, and the session that its writer sends statements on.
import assert from "node:assert/strict";
import { type Result, SqlError, type Statement } from "../../lib/apply/session.ts";
import type { FactChanges, Progress, Reject, Target } from "../../lib/apply/target.ts";
import { type HaltDetails, Transient } from "../../lib/model/errors.ts";
import type { Row } from "../../lib/model/row.ts";
import type { Fence } from "../../lib/model/token.ts";
import { CATALOG } from "./catalog.ts";
import type { Database, Wire } from "./database.ts";
import { writerOn } from "./writer.ts";

export class OpenTransaction {
  readonly rows: Row[] = [];
  /** Of a source transaction that has not ended. */
  chunks: Row[] = [];
  rejects: Reject[] = [];
  fence: Fence | undefined;
  /** It has locked the fence, and found it where it expected. */
  isCurrent = false;
  progress: Progress | undefined;
  failed = false;
}

/** A statement that carries its effect. Its `sql` names the call, which decides the faults that can strike it. */
export interface Step extends Statement {
  run?(open: OpenTransaction, on: Connection, sql: string): Partial<Result> | undefined | Promise<Partial<Result>>;
}

export const refused = (problem: string) =>
  new SqlError(problem, { state: "", code: "constraint", problem, remedy: "" });

export class Connection implements Target {
  lost = false;
  /** It was opened for a load, beside the run's own. */
  isExtra = false;
  private open: OpenTransaction | undefined;
  private line: Promise<unknown> = Promise.resolve();

  constructor(
    readonly database: Database,
    private readonly wire: Wire,
    readonly connectAgain?: () => Promise<Connection>,
  ) {}

  get holdsLock() {
    return [...this.database.fences.values()].some(({ holder }) => holder === this);
  }

  /** The server rolls back, and every later call fails. */
  drop() {
    this.lost = true;
    this.rollback();
  }

  readCatalog = () => this.call("readCatalog", () => CATALOG);
  close = async () => this.drop();
  writer: Target["writer"] = async (_stream, _catalog, policy) => writerOn(this, policy);

  saveHalt = (_stream: string, halt: HaltDetails | undefined, facts?: FactChanges, partition?: string) =>
    this.call("saveHalt", () => {
      this.rollback();
      this.database.fence(partition).halt = halt;
      this.database.saveFacts(facts);
    });

  reassign: Target["reassign"] = (_stream, decide) =>
    this.call("reassign", async () => {
      const { database } = this;
      await database.lock(this);
      const { fences = [], facts = {} } = decide({ ...database.facts }) ?? {};
      const skipped = database.flaws[fences === "all" ? "parallelChangesUnfenced" : "lanesMoveUnfenced"];
      const raised = skipped ? [] : fences === "all" ? [...database.fences.keys()] : fences;
      for (const partition of raised) await database.lock(this, partition);
      for (const partition of raised) database.fence(partition).commit++;
      database.saveFacts(facts);
      database.unlock(this);
    });

  readLedger = (_stream: string, files?: readonly string[]) =>
    this.call("readLedger", () =>
      [...this.database.ledger.values()].filter(({ file }) => files?.includes(file) ?? true),
    );

  claim = (_stream: string, partition?: string) =>
    this.call("claim", async () => {
      const { database } = this;
      assert(!this.open, "a pass has left a transaction open");
      if (!database.fences.has(partition)) await database.lock(this);
      database.fence(partition);
      database.unlock(this);
      await database.lock(this, partition);
      database.unlock(this);
      const { directives, facts } = database;
      const { halt } = database.fence(partition);
      return { token: database.tokenOf(partition), paused: false, directives, halt, facts: { ...facts } };
    });

  send = (steps: readonly Step[]) =>
    this.call(steps.findLast(({ sql }) => sql === "COMMIT" || sql === "apply")?.sql ?? "other", async () => {
      const results: Result[] = [];
      try {
        for (const step of steps) results.push({ count: 1, columns: [], rows: [], ...(await this.execute(step)) });
        return { results };
      } catch (error) {
        if (!(error instanceof SqlError)) throw error;
        this.open.failed = true;
        return { results, error };
      }
    });

  private execute({ sql, run }: Step) {
    const { open } = this;
    if (sql === "ROLLBACK") return this.rollback();
    if (open?.failed) throw refused("the transaction has failed");
    assert.equal(open === undefined, sql === "BEGIN", "a statement is outside its own transaction");
    if (sql === "BEGIN") this.open = new OpenTransaction();
    return sql === "COMMIT" ? this.commit(open) : run?.(open, this, sql);
  }

  private async commit({ rows, chunks, rejects, progress, fence }: OpenTransaction) {
    const { database } = this;
    const save = () => database.save(progress, fence.partition);
    database.write([...rows, ...chunks]);
    database.rejects.push(...rejects);
    const isApart = database.flaws.tokenOutsideTransaction;
    if (!isApart) save();
    this.rollback();
    database.afterCommit(this);
    if (isApart) await this.wire("COMMIT", save);
  }

  private rollback() {
    this.open = undefined;
    this.database.unlock(this);
  }

  /** Calls on one connection take effect in the order sent. A fault of any loses the connection. */
  private call<T>(name: string, effect: () => T | Promise<T>): Promise<T> {
    const answer = this.line.then(() =>
      this.wire(name, () => {
        if (this.lost) throw new Transient("The connection was lost.");
        return effect();
      }),
    );
    this.line = answer.catch(() => this.drop());
    return answer;
  }
}
