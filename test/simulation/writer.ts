// The real writers, with steps in place of SQL. Only folding is left out, so that every change shows.
import assert from "node:assert/strict";
import { AheadChannel } from "../../lib/apply/ahead.ts";
import type { Bookkeeping } from "../../lib/apply/channel.ts";
import { LoadWriter } from "../../lib/apply/loads/load-writer.ts";
import type { ApplyPolicy, Failure } from "../../lib/apply/target.ts";
import { Writer } from "../../lib/apply/writer.ts";
import type { RawRows } from "../../lib/model/change.ts";
import { Fenced, Halt, Transient } from "../../lib/model/errors.ts";
import type { Row, Table } from "../../lib/model/row.ts";
import type { Fence } from "../../lib/model/token.ts";
import { CATALOG, COLUMNS } from "./catalog.ts";
import { type Connection, type OpenTransaction, refused, type Step } from "./connection.ts";
import { keyOf } from "./database.ts";

export function writerOn(connection: Connection, policy: ApplyPolicy) {
  const { loads } = policy;
  const driver = driverOf(connection);
  if (!loads || !connection.connectAgain) return new RowWriter(driver, bookkeeping, CATALOG, policy);
  return new LoadWriter({
    driver,
    catalog: CATALOG,
    policy: { ...policy, sendsAhead: undefined },
    loads,
    bookkeeping,
    connectAgain: async () => driverOf(Object.assign(await connection.connectAgain(), { isExtra: true })),
    createWriter: (...parts) => new RowWriter(...parts),
  });
}

const NOTHING = { sql: "SELECT 1" };
const DIALECT = {
  begin: { sql: "BEGIN" },
  briefLockWaits: { enter: NOTHING, leave: NOTHING },
  unchanged: () => NOTHING,
  // No BEGIN or COMMIT fails here without losing the connection, so a trip need not check the one before.
  ahead: { expecting, follow: () => NOTHING },
  set: { insert },
  copy: (table: Table, raws: readonly RawRows[]) => insert(table, raws.flatMap(parse)),
};

const driverOf = (session: Connection) => ({ session, dialect: DIALECT, prepareToWrite: async () => {} });
const step = (sql: string, effect: Step["run"]): Step => ({ sql, run: (...given) => void effect(...given) });
const isBad = ({ values }: Row) => values[COLUMNS.indexOf("mark")] === "bad";

function bookkeeping(fence: Fence): Bookkeeping {
  const lock: Step["run"] = async (open, on, sql) => {
    const { database } = on;
    if (sql.endsWith("NOWAIT") && database.fence(fence.partition).holder) throw new Transient("The fence is locked.");
    await database.lock(on, fence.partition);
    const { epoch, commit } = database.tokenOf(fence.partition);
    open.fence = fence;
    open.isCurrent = database.flaws.noFence || (epoch === fence.epoch && commit === fence.commit);
    return { count: Number(open.isCurrent) };
  };
  return {
    lock: { sql: "lock", run: lock },
    checkFence({ count }) {
      if (count === 0) throw new Fenced();
    },
    keepRejects: (some) => [step("keepRejects", (open) => open.rejects.push(...some))],
    dropRejects: (id) => [step("dropRejects", (open) => (open.rejects = open.rejects.filter((one) => one.id !== id)))],
    advanceToken: () => ({ sql: "advanceToken", run: (open) => ({ count: Number(open.isCurrent) }) }),
    saveProgress: (progress) => [step("saveProgress", (open) => (open.progress = progress))],
  };
}

function expecting({ sql, run }: Step, expected: number): Step {
  const checked: Step["run"] = async (open, on) => {
    const result = await run(open, on, sql);
    if (result.count !== expected && !on.database.flaws.aheadUnchecked) throw refused("another count was expected");
    return result;
  };
  return { sql, run: checked };
}

/** A batch that is sent ahead. It counts the rows that it would take. */
function writeAhead(rows: readonly Row[]) {
  const run: Step["run"] = (open, on) => {
    if (open.isCurrent && write(on, rows)) on.database.onRefused("batch");
    const taken = rows.filter((row) => !isBad(row));
    open.rows.push(...taken);
    return { count: taken.length };
  };
  return { statement: { sql: "apply", run }, expect: rows.length };
}

/** A load's plain insert. It is refused if a key is taken, by a commit or by a transaction that is still open. */
function insert(table: Table, all: readonly Row["values"][]): Step {
  const rows = all.map((values) => ({ op: "upsert", table, values }));
  const run: Step["run"] = (open, on) => {
    const { database } = on;
    const { keys, flaws } = database;
    for (const row of rows) {
      if (isBad(row) || keys.has(keyOf(row))) {
        database.onRefused("load");
        if (flaws.loadRefusalUnreported) continue;
        throw refused("a constraint refuses a row");
      }
      keys.set(keyOf(row), on);
      if (flaws.loadsCommitAhead && on.isExtra) database.write([row]);
      else open.rows.push(row);
    }
    return { count: rows.length };
  };
  return { sql: "apply", run };
}

/** As COPY reads CSV. The workload quotes every field that is not NULL. */
function parse({ text, columns }: RawRows) {
  const fields = [...text.matchAll(/(?:"((?:[^"]|"")*)")?[,\n]/gy)].map(([, field]) => field?.replaceAll('""', '"'));
  return Array.from({ length: fields.length / columns.length }, (_, row) =>
    COLUMNS.map((_, column) => fields[row * columns.length + columns.indexOf(column)] ?? null),
  );
}

class RowWriter extends Writer {
  private cleanBatches = 0;

  override stage = (transactions) => ({ transactions });

  override begin(fence: Fence) {
    const real = super.begin(fence);
    const { channel } = real;
    const send = async (effect: (open: OpenTransaction, on: Connection, failures: Failure[]) => void) => {
      const failures: Failure[] = [];
      await channel.mustRun([step("apply", (open, on) => open.isCurrent && effect(open, on, failures))]);
      this.cleanBatches = failures.length === 0 ? this.cleanBatches + 1 : 0;
      return { conflicts: new Map(), failures };
    };
    return {
      ...real,
      apply: async ({ transactions }, tolerate) => {
        if (channel instanceof AheadChannel && channel.takesBatch && this.policy.sendsAhead(this.cleanBatches)) {
          const rows = transactions.flat();
          await channel.write([writeAhead(rows)], rows.length);
          return { conflicts: new Map(), failures: [] };
        }
        return send((open, on, failures) => {
          for (const [transaction, some] of transactions.entries()) {
            const halt = write(on, some);
            if (halt === undefined) open.rows.push(...some);
            else if (failures.push({ transaction, halt }) && !tolerate({ transaction, halt })) break;
          }
        });
      },
      applyChunk: ({ transactions: [some = []] }, last) =>
        send((open, on, failures) => {
          const halt = write(on, some);
          open.chunks = halt ? [] : [...open.chunks, ...some];
          if (last) open.rows.push(...open.chunks.splice(0));
          if (halt) failures.push({ transaction: 0, halt });
        }),
      undoChunks: () => channel.mustRun([step("undoChunks", (open) => open.chunks.splice(0))]),
    };
  }
}

function write(on: Connection, rows: readonly Row[]): Halt | undefined {
  const { writers } = on.database;
  for (const { table } of rows) {
    assert((writers.get(table.name) ?? on) === on, `in order: two partitions write ${table.name} at once`);
    writers.set(table.name, on);
  }
  const bad = rows.find(isBad);
  const why = { code: "constraint", cause: "a check refuses it", remedy: "Correct the file." } as const;
  return bad && new Halt({ ...why, file: bad.file, line: bad.change.line });
}
