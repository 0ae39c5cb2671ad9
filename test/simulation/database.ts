// A database in memory with what exactly-once leans on: atomic commits, and a lock on each fence's row.

import type { FactChanges, Progress, Reject } from "../../lib/apply/target.ts";
import { type HaltDetails, Transient } from "../../lib/model/errors.ts";
import type { Row } from "../../lib/model/row.ts";
import { type Directive, FIRST_TOKEN, type LedgerEntry, type Token } from "../../lib/model/token.ts";
import { Connection } from "./connection.ts";

/** Every call passes through this, which may delay it, and fail it before or after it takes effect. */
export type Wire = <T>(call: string, effect: () => T | Promise<T>) => Promise<T>;

/** Bugs that can be switched on, to show that the checker finds them. */
export interface Flaws {
  noFence?: boolean;
  tokenOutsideTransaction?: boolean;
  /** A lane changes owner, or the number of partitions changes, while the old runners' fences stay. */
  lanesMoveUnfenced?: boolean;
  parallelChangesUnfenced?: boolean;
  /** A commit inside a source transaction does not move its lane's cursor. */
  splitKeepsCursor?: boolean;
  /** Under `haltScope: "lane"`, a halt stops the other lanes too. */
  haltStopsEveryLane?: boolean;
  /** The rows that a load writes on its other connections do not wait for their commit's turn. */
  loadsCommitAhead?: boolean;
  /** A load's insert leaves out a row whose key is taken, and counts it all the same. */
  loadRefusalUnreported?: boolean;
  /** A commit that is sent whole goes through whatever its statements count. */
  aheadUnchecked?: boolean;
}

/** The stream's own row, or a partition's. */
class FenceRow {
  commit = 0;
  /** The number of its last real commit. Raising a fence moves only `commit`. */
  lastWritten = 0;
  rule: Token["rule"];
  halt: HaltDetails | undefined;
  holder: Connection | undefined;
  waiters: (() => void)[] = [];
}

export class Database {
  /** The rows of each commit. Nothing is folded, so a change applied twice shows twice. */
  readonly commits: Row[][] = [];
  readonly rejects: Reject[] = [];
  readonly ledger = new Map<string, LedgerEntry>();
  readonly totals = { applied: 0, filtered: 0, repeated: 0, rejected: 0 };
  readonly fences = new Map<string | undefined, FenceRow>();
  readonly facts = {};
  /** The connection whose open transaction has written each table. */
  readonly writers = new Map<string, Connection>();
  /** The keys that are taken, each with its connection until it is committed. */
  readonly keys = new Map<string, Connection | undefined>();
  private lanes = FIRST_TOKEN.lanes;
  directives: Directive[] = [];
  afterCommit = (_connection: Connection) => {};
  onRefused = (_sentAhead: "load" | "batch") => {};

  constructor(readonly flaws: Flaws = {}) {}

  connect = (wire: Wire, connectAgain?: () => Promise<Connection>) => new Connection(this, wire, connectAgain);

  fence(partition?: string) {
    if (!this.fences.has(partition)) this.fences.set(partition, new FenceRow());
    return this.fences.get(partition);
  }

  tokenOf(partition?: string): Token {
    const { commit, rule } = this.fence(partition);
    return { ...FIRST_TOKEN, commit, rule, lanes: this.lanes, ...(partition && { partition }) };
  }

  get token() {
    return this.tokenOf();
  }

  async lock(connection: Connection, partition?: string) {
    const row = this.fence(partition);
    while (row.holder !== undefined && row.holder !== connection) {
      await new Promise<void>((wake) => row.waiters.push(wake));
    }
    if (connection.lost) throw new Transient("The connection was lost.");
    row.holder = connection;
  }

  unlock(connection: Connection) {
    for (const [table, writer] of this.writers) if (writer === connection) this.writers.delete(table);
    for (const [key, holder] of this.keys) if (holder === connection) this.keys.delete(key);
    for (const row of this.fences.values()) {
      if (row.holder !== connection) continue;
      row.holder = undefined;
      for (const wake of row.waiters.splice(0)) wake();
    }
  }

  /** Only loads look at keys, and they come before any delete. */
  write(rows: Row[]) {
    this.commits.push(rows);
    for (const row of rows) if (row.op === "upsert") this.keys.set(keyOf(row), undefined);
  }

  saveFacts(changes: FactChanges = {}) {
    for (const [name, value] of Object.entries(changes)) {
      if (value === undefined) delete this.facts[name];
      else this.facts[name] = stored(value);
    }
  }

  save({ cursors, rule, ledger, pruned, totals, spentDirectives, facts }: Progress, partition?: string) {
    const lanes = new Map(this.lanes);
    for (const [lane, cursor] of cursors) {
      if (cursor?.memory.open?.split && this.flaws.splitKeepsCursor) continue;
      if (cursor) lanes.set(lane, stored(cursor));
      else lanes.delete(lane);
    }
    this.lanes = lanes;
    const row = this.fence(partition);
    Object.assign(row, {
      commit: row.commit + 1,
      lastWritten: row.commit + 1,
      rule: rule && stored(rule),
      halt: undefined,
    });
    this.saveFacts(facts);
    for (const file of pruned) this.ledger.delete(file);
    for (const entry of ledger) this.ledger.set(entry.file, entry);
    for (const counts of totals.values()) for (const name in counts) this.totals[name] += counts[name];
    this.directives = this.directives.filter((directive) => !spentDirectives.includes(directive));
  }
}

const stored = <T>(value: T): T => JSON.parse(JSON.stringify(value));
export const keyOf = ({ table, values }: Row) => `${table.name} ${values[0]}`;
