import { describe, expect, test } from "vitest";
import { begin, commit, insert, lines, rollback, startStream, transaction } from "./support.ts";

describe("with begin and commit records", () => {
  test("an open transaction parks its own lane and no other", async () => {
    const stream = await startStream();
    const run = await stream.apply({
      "a/1.jsonl": lines(...transaction("1", 1), begin("2"), insert(2, "2")),
      "b/2.jsonl": lines(...transaction("9", 9)),
    });
    expect(await stream.commits()).toEqual(["1 9"]);
    expect(run.waiting).toMatchObject([{ reason: "commit-record", message: expect.stringContaining("transaction 2") }]);
    await stream.apply({ "a/3.jsonl": lines(insert(3, "2"), commit("2")) });
    expect(await stream.commits()).toEqual(["1 9", "2 3"]);
  });

  test("a rollback leaves nothing, and a repeated begin discards the first attempt", async () => {
    const stream = await startStream();
    const rolledBack = [begin("1"), insert(1, "1", { unknown: 1 }), rollback("1")];
    const run = await stream.apply({
      "1.jsonl": lines(...rolledBack, begin("2"), insert(2, "2"), ...transaction("2", 2, 3)),
    });
    expect(await stream.commits()).toEqual(["2 3"]);
    expect(run.summary).toMatchObject({ outcome: "caught-up", rows: 2, repeated: 1 });
  });

  test.each([
    ["another begin", [begin("3")], "transaction 3 begins while transaction 2 is still open"],
    ["another transaction's change", [insert(3, "3")], "a change of transaction 3 comes while transaction 2 is open"],
    ["another transaction's commit", [commit("3")], "a commit of transaction 3 comes while transaction 2 is open"],
  ])("%s inside a transaction halts, after all before it is committed", async (_what, records, cause) => {
    const stream = await startStream();
    const run = await stream.apply({
      "1.jsonl": lines(...transaction("1", 1), begin("2"), insert(2, "2"), ...records),
    });
    expect(run.halt).toMatchObject({ code: "transaction-mismatch", file: "1.jsonl", line: 6, cause });
    expect(await stream.commits()).toEqual(["1"]);
  });

  test("skipping a mismatch keeps the broken transaction as a reject", async () => {
    const stream = await startStream();
    await stream.apply({ "1.jsonl": lines(begin("2"), insert(2, "2"), ...transaction("3", 3)) });
    await stream.direct({ kind: "skip-transaction", file: "1.jsonl", line: 3 });
    const run = await stream.apply();
    expect(await stream.commits()).toEqual(["3"]);
    expect(run.logged("reject")).toMatchObject([{ reason: "skipped", rows: 1, line: 2 }]);
  });

  test.each([rollback("1"), begin("1")])("$op after a split commit halts", async (record) => {
    const stream = await startStream({ commit: { rule: "goldengate", groupTransOps: 2, maxTransOps: 2 } });
    await stream.apply({ "1.jsonl": lines(begin("1"), insert(1, "1"), insert(2, "1"), insert(3, "1")) });
    const run = await stream.apply({ "2.jsonl": lines(record) });
    expect(run.halt?.cause).toContain("has committed part of it");
    expect(await stream.commits()).toEqual(["1 2"]);
  });

  test("transaction-control forgets a transaction that the source rolls back, variables included", async () => {
    const expression = "IIF(SEEN = 3, TC_COMMIT_AFTER, TC_CONTINUE_TRANSACTION)";
    const stream = await startStream({
      commit: { rule: "transaction-control", variables: { SEEN: "SEEN + 1" }, expression },
    });
    const rolledBack = [begin("2"), insert(8, "2"), insert(9, "2"), rollback("2")];
    await stream.apply({ "1.jsonl": lines(...transaction("1", 1), ...rolledBack, ...transaction("3", 2, 3, 4)) });
    expect(await stream.commits()).toEqual(["1 2 3", "4"]);
  });
});

describe("with only an id", () => {
  test("a transaction runs on into the next file before another lane has its turn", async () => {
    const stream = await startStream({ commit: { transactionLimit: 1 } });
    await stream.apply({
      "a/1.jsonl": lines(insert(1, "x")),
      "b/2.jsonl": lines(insert(5, "y")),
      "a/3.jsonl": lines(insert(2, "x"), insert(3, "z")),
    });
    expect(await stream.commits()).toEqual(["1 2", "5", "3"]);
  });

  test("more of a transaction that counted as ended is applied, with a warning", async () => {
    const stream = await startStream();
    await stream.apply({ "1.jsonl": lines(insert(1, "x")) });
    const run = await stream.apply({ "2.jsonl": lines(insert(2, "x")) });
    expect(await stream.commits()).toEqual(["1", "2"]);
    expect(run.logged("warning")[0].message).toContain("holdSeconds");
  });

  test("holdSeconds keeps the last transaction back until they have passed", async () => {
    const stream = await startStream({ format: { holdSeconds: 600 } });
    const run = await stream.apply({ "1.jsonl": lines(insert(1, "x"), insert(2, "y")) });
    expect(await stream.commits()).toEqual(["1"]);
    await stream.apply({}, { clock: { now: () => run.waiting[0].untilMs, sleep: async () => {} } });
    expect(await stream.commits()).toEqual(["1", "2"]);
  });
});

describe("a producer's resends", () => {
  const wal = (xid, lsn, timestamp = "2026-03-01 10:00:00+00") => [
    { action: "B", xid, lsn, timestamp },
    { action: "I", xid, schema: "public", table: "t", columns: [{ name: "id", type: "integer", value: xid }] },
    { action: "C", xid, lsn, timestamp },
  ];

  test("are skipped and counted, even when they break into an open transaction", async () => {
    const stream = await startStream();
    await stream.apply({ "1.jsonl": lines(...wal(1, "0/F"), ...wal(2, "0/10").slice(0, 2)) });
    const run = await stream.apply({ "2.jsonl": lines(...wal(1, "0/F"), ...wal(2, "0/10")) });
    expect(await stream.commits()).toEqual(["1", "2"]);
    expect(run.summary.repeated).toBe(2);
  });

  test("are told from a reset source by the commit time", async () => {
    const stream = await startStream();
    const run = await stream.apply({ "1.jsonl": lines(...wal(1, "5/0"), ...wal(2, "0/1", "2026-03-02 10:00:00+00")) });
    expect(run.halt).toMatchObject({ code: "source-reset", line: 4 });
    await stream.direct({ kind: "accept-reset", file: "1.jsonl", line: 4 });
    await stream.apply();
    expect(await stream.commits()).toEqual(["1", "2"]);
  });

  test("a lost file shows as a change without its begin", async () => {
    const stream = await startStream();
    const run = await stream.apply({ "1.jsonl": lines(...wal(1, "0/1")), "3.jsonl": lines(...wal(3, "0/3").slice(1)) });
    expect(run.halt).toMatchObject({ code: "transaction-mismatch", file: "3.jsonl", line: 1 });
  });
});

describe("an update that PowerExchange writes as a delete and an insert", () => {
  const schema = `create table t (id int primary key, v text); create table child (t int references t on delete cascade);
    insert into t values (1, 'old'); insert into child values (1)`;
  const file = (...rows) => `DTL__CAPXRESTART1,DTL__CAPXUOW,DTL__CAPXACTION,ID,V\n${rows.join("\n")}\n`;

  test("fires no cascade, even across two files", async () => {
    const stream = await startStream({}, schema);
    await stream.apply({ "t/1.csv": file("0A,01,D,1,old"), "t/2.csv": file("0A,01,I,1,new") });
    expect(await stream.database.rows("select v from t join child on child.t = t.id")).toEqual(["new"]);
  });

  test.each([[["0A,01,I,1,new"]], [["0A,01,D,1,old", "0A,01,I,1,new"]]])(
    "keeps its row when input ran out between the halves, and then gave %j",
    async (rows) => {
      const stream = await startStream({}, schema);
      await stream.apply({ "t/1.csv": file("0A,01,D,1,old") });
      await stream.apply({ "t/2.csv": file(...rows) });
      expect(await stream.database.rows("table t")).toEqual(["1|new"]);
    },
  );
});

describe("one row that is updated again and again", () => {
  const updates = lines(...Array.from({ length: 1200 }, (_, v) => ({ op: "update", table: "t", after: { id: 1, v } })));
  async function causes(column, commit = {}) {
    const stream = await startStream(
      { commit },
      `create table t (id int primary key, ${column}); insert into t values (1, -1)`,
    );
    const run = await stream.apply({ "1.jsonl": updates });
    expect(await stream.database.rows("table t")).toEqual(["1|1199"]);
    return run.logged("commit").map(({ cause }) => cause);
  }

  test("is committed early where its updates cannot fold", async () => {
    expect(await causes("v int unique")).toEqual(["hotRow", "hotRow", "endOfInput"]);
  });

  test("is found in a table with no key, whose old rows leave their NULLs out", async () => {
    const stream = await startStream({}, "create table t (v int, note text); insert into t values (0, null)");
    const update = (_, v) => ({ op: "update", table: "t", before: { v }, after: { v: v + 1, note: null } });
    const run = await stream.apply({ "1.jsonl": lines(...Array.from({ length: 1200 }, update)) });
    expect(run.logged("commit").map(({ cause }) => cause)).toEqual(["hotRow", "hotRow", "endOfInput"]);
  });

  test("moves no commit where they fold, or where the rule's knob is a floor", async () => {
    expect(await causes("v int")).toEqual(["endOfInput"]);
    expect(await causes("v int unique", { rule: "goldengate", groupTransOps: 2000 })).toEqual(["endOfInput"]);
  });
});

test("a subpacket commit on a transaction's last row keeps the count toward minRowsPerCommit, across runs too", async () => {
  const rule = { rule: "powerexchange", maxRowsPerCommit: 2, minRowsPerCommit: 3, flushLatencyMs: -1 };
  const stream = await startStream({ commit: rule });
  await stream.apply({ "1.jsonl": lines(...transaction("1", 1, 2)) });
  await stream.apply({ "2.jsonl": lines(...transaction("2", 3), ...transaction("3", 4), ...transaction("4", 5, 6)) });
  expect(await stream.commits()).toEqual(["1 2", "3", "4 5", "6"]);
});
