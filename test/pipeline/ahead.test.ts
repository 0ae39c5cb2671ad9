import fc from "fast-check";
import { expect, test } from "vitest";
import { connectTarget } from "../../lib/engines/connect.ts";
import { systemClock } from "../../lib/model/clock.ts";
import { insert, lines, startStream } from "./support.ts";

const range = (from, to) => Array.from({ length: to - from + 1 }, (_, at) => from + at);
const inserts = (from, to) => lines(...range(from, to).map((id) => insert(id)));
const ONE_ROW_COMMITS = { commit: { rowLimit: 1 } };

/** Counts connections, since a refusal costs one. With `inTurn`, the target sends nothing ahead. */
function watched({ url }, inTurn = false) {
  const options = {
    connections: 0,
    async connect() {
      options.connections++;
      const target = await connectTarget(url);
      const writer = (name, catalog, policy) => target.writer(name, catalog, { ...policy, sendsAhead: undefined });
      return inTurn ? { ...target, writer } : target;
    },
  };
  return options;
}

const ODD = {
  "an insert of a key that exists": () => insert(1, undefined, { v: "again" }),
  "an update of a missing row": (id) => ({ op: "update", table: "t", after: { id: id + 1000, v: "u", parent: 1 } }),
  "a delete of a missing row": (id) => ({ op: "delete", table: "t", before: { id: id + 2000 } }),
  "a delete": (id) => ({ op: "delete", table: "t", before: { id: id - 1 } }),
  "a row that a check refuses": (id) => insert(-id),
  "an orphan": (id) => insert(id, undefined, { parent: 9999 }),
  "a value of the wrong type": (id) => insert(id, undefined, { parent: "none" }),
};

const scenario = fc.record({
  rowLimit: fc.constantFrom(1, 7, 50, 1000),
  bufferBytes: fc.constantFrom(8000, 1 << 24),
  onError: fc.constantFrom("halt", "reject", "reject-change"),
  onConflict: fc.constantFrom("converge", "halt"),
  deferred: fc.constantFrom("", "deferrable initially deferred"),
  odd: fc.array(fc.tuple(fc.integer({ min: 40, max: 200 }), fc.constantFrom(...Object.keys(ODD))), { maxLength: 3 }),
});

test("sending ahead leaves the rows, commits, token, totals and log of sending in turn", async () => {
  let refusals = 0;
  async function outcomeOf({ rowLimit, bufferBytes, deferred, odd, ...given }, inTurn) {
    const { database, apply, commits } = await startStream(
      { ...given, commit: { rowLimit } },
      `create table t (id int primary key check (id > 0), v text, parent int references t ${deferred},
        target_tx bigint default txid_current())`,
    );
    const records = range(1, 200).map((id) => ODD[new Map(odd).get(id)]?.(id) ?? insert(id));
    const options = Object.assign(watched(database, inTurn), { bufferBytes });
    const { token, halt, logged } = await apply({ "1.jsonl": lines(...records) }, options);
    refusals += options.connections - 1;
    return {
      rows: await database.rows("select id, v, parent from t order by id"),
      commits: await commits(),
      token: [token.commit, [...token.lanes.values()].map(({ line }) => line)],
      halt,
      totals: await database.rows("select applied, rejected from tidegate.totals"),
      log: [...logged("commit"), ...logged("reject")].map(({ lagMs, ...event }) => event),
    };
  }
  const property = fc.asyncProperty(scenario, async (given) => {
    expect(await outcomeOf(given, false)).toEqual(await outcomeOf(given, true));
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
  expect(refusals).toBeGreaterThan(5);
});

test("a stream that keeps meeting conflicts soon stops sending ahead", async () => {
  const { database, apply } = await startStream(ONE_ROW_COMMITS, "create table t (id int primary key, v text)");
  const options = watched(database);
  const records = range(1, 300).map((id) => insert(id % 10 === 0 ? 1 : id));
  expect((await apply({ "1.jsonl": lines(...records) }, options)).summary).toMatchObject({ commits: 300 });
  expect(options.connections).toBe(2);
});

test("a commit that has taken long is not put at stake by sending ahead", async () => {
  const records = [...range(1, 300).map((id) => insert(id)), insert(1)];
  async function connectionsAt(msPerReading) {
    const { database, apply } = await startStream({}, "create table t (id int primary key, v text)");
    let ms = 0;
    const clock = { ...systemClock, now: () => (ms += msPerReading) };
    const options = Object.assign(watched(database), { clock, bufferBytes: 8000 });
    expect((await apply({ "1.jsonl": lines(...records) }, options)).summary).toMatchObject({ rows: 301, conflicts: 1 });
    return options.connections;
  }
  expect(await connectionsAt(1)).toBeGreaterThan(1);
  expect(await connectionsAt(1000)).toBe(1);
});

test("an error in reporting a commit ends the run", async () => {
  const { apply } = await startStream(ONE_ROW_COMMITS);
  const report = ({ event, token }) => {
    if (event === "commit" && token.commit === 20) throw new Error("the log is full");
  };
  await expect(apply({ "1.jsonl": inserts(1, 100) }, { report })).rejects.toThrow("the log is full");
});

test("no commit in flight gets past a fence that has been raised", async () => {
  const { database, apply } = await startStream(ONE_ROW_COMMITS);
  let raised: unknown;
  const report = ({ event, token }) => {
    if (event !== "commit" || token.commit !== 20) return;
    raised = database.rows("update tidegate.streams set epoch = epoch + 1 returning commit_number");
  };
  expect((await apply({ "1.jsonl": inserts(1, 5000) }, { report })).summary.outcome).toBe("fenced");
  expect(await database.rows("select count(*) from t")).toEqual(await raised);
});

test("a commit behind a failed COMMIT is refused, even if another runner has moved the token to its fence", async () => {
  const { database, apply, commits } = await startStream(ONE_ROW_COMMITS);
  await apply({ "1.jsonl": inserts(1, 1) });
  await database.query(`create sequence tries;
    create function fail_once() returns trigger language plpgsql as $$ begin
      if new.commit_number = 10 then perform pg_sleep(0.2), 1 / (nextval('tries') - 1); end if; return null; end $$;
    create constraint trigger fail_once after update on tidegate.streams initially deferred
      for each row execute function fail_once();
    create function other_runner() returns trigger language plpgsql as $$ begin
      update tidegate.streams set commit_number = 10 where new.id = 11 and commit_number = 9; return new; end $$;
    create trigger other_runner before insert on t for each row execute function other_runner()`);
  await apply({ "2.jsonl": inserts(2, 20) });
  expect(await commits()).toEqual(range(1, 20).map(String));
});

test("a column that changes its type while commits are in flight is noticed", async () => {
  const { database, apply } = await startStream(ONE_ROW_COMMITS, "create table t (id int, v numeric(6,2))");
  let altered: unknown;
  const report = ({ event, token }) => {
    if (event === "commit" && token.commit === 20) altered = database.query("alter table t alter v type numeric(6,1)");
  };
  const records = range(1, 3000).map((id) => insert(id, undefined, { v: id < 2000 ? 1.5 : 1.25 }));
  const { halt } = await apply({ "1.jsonl": lines(...records) }, { report });
  await altered;
  expect(halt).toMatchObject({ code: "bad-value", line: 2000 });
});

test("a small commit spends one directive, and keeps another", async () => {
  const { database, apply, direct } = await startStream(ONE_ROW_COMMITS);
  await apply({ "1.jsonl": inserts(1, 1) });
  const [spent, kept] = [
    { kind: "skip-file", file: "3.jsonl" },
    { kind: "skip-file", file: "9.jsonl" },
  ];
  await direct(spent, kept);
  await apply({ "2.jsonl": inserts(2, 20), "3.jsonl": inserts(21, 21), "4.jsonl": inserts(22, 40) });
  expect(await database.rows("select count(*) from t")).toEqual(["39"]);
  expect(JSON.parse((await database.rows("select directives from tidegate.streams"))[0])).toEqual([kept]);
});
