/** All that Tidegate keeps in the target. No other folder reads or writes those tables. */
import type { Bookkeeping } from "../apply/channel.ts";
import type { Driver } from "../apply/dialect.ts";
import { faultOf, mustRun, SqlError, type Statement } from "../apply/session.ts";
import type { FactChanges, Facts, Reassignment } from "../apply/target.ts";
import type { HaltDetails } from "../model/errors.ts";
import type { Directive, Fence, LedgerEntry } from "../model/token.ts";
import { laneFacts, setLaneFacts } from "./lane-facts.ts";
import { Ledger, recordFiles } from "./ledger.ts";
import {
  addPartition,
  advancePartition,
  clearPartitions,
  forgetSpent,
  lockPartition,
  lockPartitions,
  markSpent,
  raiseFences,
  savePartitionHalt,
} from "./partitions.ts";
import { dropRejects, keepRejects, Rejects } from "./rejects.ts";
import { execute, inTransaction, StreamTables, select } from "./tables.ts";
import {
  addStream,
  advanceToken,
  changeToken,
  checkFence,
  fenced,
  lockFence,
  parseState,
  type StoredState,
  saveCursorsAndFacts,
  selectState,
  type TokenChange,
} from "./token.ts";
import { addTotals, clearTotals, readTotals, type TableTotals } from "./totals.ts";

/** What an operator's command changes. What it forgets goes before what it records. */
export interface StreamChange extends TokenChange {
  /** Says which halts it ends. The others stay, to be answered in their turn. */
  readonly endsHalt?: (halt: HaltDetails) => boolean;
  /** Their ledger entries go. */
  readonly forgetFiles?: readonly string[];
  readonly forgetLanes?: readonly string[];
  /** The source tables whose totals start again. */
  readonly forgetTotals?: readonly string[];
  readonly ledger?: readonly LedgerEntry[];
}

export class StateStore {
  constructor(private readonly driver: Driver) {}

  /** Those that have run in this database. A name that was refused as another stream's second is left out. */
  async streams(): Promise<string[]> {
    const sql = `SELECT stream FROM ${this.driver.dialect.ownTable("streams")}
      WHERE commit_number > 0 OR halt IS NULL OR halt NOT LIKE '%"code":"duplicate-stream"%' ORDER BY stream`;
    return (await select(this.driver, [{ sql }])).flatMap(({ rows }) => rows.map(([stream]) => stream as string));
  }

  stream(name: string): StreamStore {
    return new StreamStore(new StreamTables(this.driver, name));
  }

  /** Calls `run`, unless the last schema file that this pipeline ran had the same checksum. */
  async runSchemaOnce(pipeline: string, checksum: string, run: () => Promise<void>): Promise<void> {
    const { driver } = this;
    const table = driver.dialect.ownTable("schema_files");
    const [, last] = await execute(driver, [
      { sql: `CREATE TABLE IF NOT EXISTS ${table} (pipeline varchar(512) PRIMARY KEY, checksum varchar(64) NOT NULL)` },
      { sql: `SELECT checksum FROM ${table} WHERE pipeline = $1`, params: [pipeline] },
    ]);
    if (last?.rows[0]?.[0] === checksum) return;
    await run();
    const merge = { table: "schema_files", key: ["pipeline"], columns: ["checksum"], existing: "replace" } as const;
    await execute(driver, [driver.dialect.merge(merge, [[pipeline, checksum]])]);
  }
}

/** Only `claim` and `locked` create anything or wait for a commit. A stream that has never run reads as empty. */
export class StreamStore {
  readonly ledger: Ledger;
  readonly rejects: Rejects;

  constructor(private readonly tables: StreamTables) {
    this.ledger = new Ledger(tables);
    this.rejects = new Rejects(tables);
  }

  async read(): Promise<StoredState> {
    return parseState(this.tables, await select(this.tables.driver, selectState(this.tables)));
  }

  /** Keeps runners and other operators out until the open transaction ends. */
  async lockAndRead(): Promise<StoredState> {
    await execute(this.tables.driver, [lockFence(this.tables), lockPartitions(this.tables)]);
    return await this.read();
  }

  /** How far the stream has got, for a scan of the files that wait. */
  async history() {
    const state = await this.read();
    return { ...state, cursors: state.token.lanes, ledger: this.ledger };
  }

  totals(): Promise<TableTotals[]> {
    return readTotals(this.tables);
  }

  /** Migrates Tidegate's tables, adds the stream if it is new, waits out a commit in flight, and reads the state. */
  async claim(partition?: string): Promise<StoredState> {
    const { tables } = this;
    await tables.driver.migrate();
    const lockStream = [...addStream(tables), lockFence(tables)];
    if (partition === undefined) return await this.#readAfter(lockStream);
    const state = await this.#readAfter([lockPartition(tables, partition)]);
    const own = state.partitions.find(({ name }) => name === partition);
    if (own)
      return { ...state, token: { ...state.token, partition, commit: own.commit, rule: own.rule }, halt: own.halt };
    // Under the stream's lock, so that an operator who raises every fence cannot miss this one.
    await this.#readAfter([...lockStream, ...addPartition(tables, partition)]);
    return await this.claim(partition);
  }

  async #readAfter(locks: readonly Statement[]): Promise<StoredState> {
    const { tables } = this;
    const { session, dialect } = tables.driver;
    const { results, error } = await session.send([dialect.begin, ...locks, ...selectState(tables), { sql: "COMMIT" }]);
    if (!error) return parseState(tables, results.slice(1 + locks.length));
    await session.send([{ sql: "ROLLBACK" }]);
    throw faultOf(error);
  }

  /** Waits only for the partitions whose fences it raises. */
  async reassign(decide: (facts: Facts | undefined) => Reassignment | undefined): Promise<void> {
    const { tables } = this;
    await inTransaction(tables.driver, async () => {
      await execute(tables.driver, [lockFence(tables)]);
      const { token, facts } = await this.read();
      const change = decide(facts);
      if (change === undefined) return;
      const fence = { epoch: token.epoch, commit: token.commit + 1 };
      await execute(tables.driver, [
        ...(change.fences === "all" ? this.#change({ fence, halt: null }) : raiseFences(tables, change.fences)),
        ...saveCursorsAndFacts(tables, change),
      ]);
    }).catch((error) => Promise.reject(error instanceof SqlError ? faultOf(error) : error));
  }

  /** For a run, which halts if the database refuses the read. */
  readLedger(files?: readonly string[]): Promise<LedgerEntry[]> {
    return this.ledger.read(files).catch((error) => Promise.reject(error instanceof SqlError ? faultOf(error) : error));
  }

  /** Rolls back whatever is open first. */
  async saveHalt(halt: HaltDetails | undefined, facts?: FactChanges, partition?: string): Promise<void> {
    const { session, dialect } = this.tables.driver;
    const change =
      partition === undefined
        ? changeToken(this.tables, { halt: halt ?? null, facts })
        : [savePartitionHalt(this.tables, partition, halt), ...saveCursorsAndFacts(this.tables, { facts })];
    await mustRun(session, [{ sql: "ROLLBACK" }, dialect.begin, ...change, { sql: "COMMIT" }]);
  }

  /** The statements that a writer sends with the rows of the commit that follows `fence`. */
  bookkeeping(fence: Fence): Bookkeeping {
    const { tables } = this;
    const next = { epoch: fence.epoch, commit: fence.commit + 1 };
    const { partition } = fence;
    let directives: readonly Directive[] = [];
    return {
      lock: partition === undefined ? lockFence(tables) : lockPartition(tables, partition),
      checkFence(lock) {
        if (partition === undefined) directives = checkFence(tables, lock, fence);
        else if (lock.rows[0]?.[0] !== String(fence.commit)) throw fenced(tables);
      },
      keepRejects: (rejects) => keepRejects(tables, next, rejects),
      dropRejects: (id) => [dropRejects(tables, next, id)],
      advanceToken: (progress) =>
        partition === undefined
          ? advanceToken(tables, fence, progress, directives)
          : advancePartition(tables, partition, fence, progress),
      saveProgress: (progress) => [
        ...(partition === undefined ? [] : markSpent(tables, progress.spentDirectives)),
        ...saveCursorsAndFacts(tables, progress),
        ...tables.remove("ledger", "file", progress.pruned),
        ...recordFiles(tables, next, progress.ledger),
        ...addTotals(tables, progress.totals),
      ],
    };
  }

  /**
   * One transaction that has waited out any commit in flight, and keeps runners and other operators out.
   * A change that moves the fence stops a run in flight from committing until it has read the stream again.
   */
  async locked<T>(
    work: (state: StoredState, change: (change: StreamChange) => Promise<void>) => Promise<T>,
  ): Promise<T> {
    const { tables } = this;
    await this.claim();
    return await inTransaction(tables.driver, async () => {
      const state = await this.lockAndRead();
      return await work(state, async (change) => {
        const { fence = state.token, forgetFiles = [], forgetLanes = [], forgetTotals = [], ledger = [] } = change;
        await execute(tables.driver, [
          ...this.#change(change),
          ...(change.endsHalt ? this.#endHalts(state, change.endsHalt) : []),
          ...tables.remove("ledger", "file", forgetFiles),
          ...tables.remove("ledger", "lane", forgetLanes),
          ...clearTotals(tables, forgetTotals),
          ...recordFiles(tables, fence, ledger),
        ]);
      });
    });
  }

  /** What is done to the stream's fence, halt or rule state is done to every partition's too. */
  #change(change: TokenChange): Statement[] {
    const { tables } = this;
    return [
      ...(change.fence ? raiseFences(tables, "all") : []),
      ...(change.halt === null ? [clearPartitions(tables, "halt")] : []),
      ...(change.rule === null ? [clearPartitions(tables, "rule_state")] : []),
      ...(change.directives ? [forgetSpent(tables)] : []),
      ...changeToken(tables, change),
    ];
  }

  #endHalts({ ownHalt, partitions, facts }: StoredState, ends: (halt: HaltDetails) => boolean): Statement[] {
    const lanes = [...laneFacts("halt", facts)].flatMap(([lane, halt]) =>
      ends(halt) ? [[lane, undefined] as const] : [],
    );
    return [
      ...partitions.flatMap(({ name, halt }) =>
        halt && ends(halt) ? savePartitionHalt(this.tables, name, undefined) : [],
      ),
      ...changeToken(this.tables, {
        halt: ownHalt && ends(ownHalt) ? null : undefined,
        facts: setLaneFacts("halt", lanes),
      }),
    ];
  }
}
