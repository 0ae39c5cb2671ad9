import { describe, expect, test, vi } from "vitest";
import { choseConstraints } from "../../lib/config/implied.ts";
import { parseStream } from "../../lib/config/index.ts";
import { effectsOf } from "../../lib/engines/common/trigger-effects.ts";
import { PostgresSession } from "../../lib/engines/postgres/connection/session.ts";
import { setUp } from "../schema/support.ts";
import { uniqueName } from "../support/database.ts";
import { cleanUpLater } from "../support/lifetime.ts";
import { freshMysql } from "../support/mysql.ts";
import { freshPostgres } from "../support/postgres.ts";
import { applyLog, wal2json } from "./apply-log.ts";
import { range } from "./harness.ts";

const add = (table, after) => ({ table, after });
const drop = (table, before) => ({ table, before });
const change = (table, before, after) => ({ table, before, after });
const whole = (...changes) => ["begin", ...changes, "commit"];

const SHOP = `create table p (id int primary key);
  create table c (id int primary key, p int, constraint c_p foreign key (p) references p (id) on delete cascade on update cascade);
  create table g (id int primary key, c int, foreign key (c) references c (id) on delete cascade);
  insert into p values (1), (2); insert into c values (1, 1), (2, 2); insert into g values (1, 1), (2, 2);`;
/** One statement deleted a parent and moved its child to another. */
const MERGE = whole(drop("p", { id: 1 }), change("c", { id: 1 }, { id: 1, p: 2 }));

describe.each([
  ["PostgreSQL", freshPostgres],
  ["MySQL", freshMysql],
])("on %s", (_, fresh) => {
  test("a child that the source kept is kept, with its own children", async () => {
    const database = await fresh(SHOP);
    expect((await applyLog(database, MERGE)).halt).toBeUndefined();
    expect(await database.rows("select * from g order by 1")).toEqual(["1|1", "2|2"]);
  });

  test.each([undefined, 50_000])(
    "the action runs for a child that the stream does not carry (buffer: %s)",
    async (bufferBytes) => {
      const database = await fresh(SHOP);
      const log = whole(drop("p", { id: 1 }), add("p", { id: 1 }), ...range(3, 3000).map((id) => add("p", { id })));
      expect((await applyLog(database, log, {}, { bufferBytes })).halt).toBeUndefined();
      expect([await database.rows("select * from c"), await database.rows("select * from g")]).toEqual([
        ["2|2"],
        ["2|2"],
      ]);
    },
  );

  test("a child's first change may come chunks after its parent's", async () => {
    const database = await fresh(SHOP);
    const log = MERGE.toSpliced(2, 0, ...range(3, 3000).map((id) => add("p", { id })));
    expect((await applyLog(database, log, {}, { bufferBytes: 50_000 })).halt).toBeUndefined();
    expect(await database.rows("select * from g order by 1")).toEqual(["1|1", "2|2"]);
  });

  test("an orphan halts with its constraint and line, after what came before it", async () => {
    const database = await fresh(SHOP);
    const log = [...MERGE, ...whole(add("c", { id: 3, p: 9 }), add("c", { id: 4, p: 2 }))];
    const { halt } = await applyLog(database, log);
    expect(halt).toMatchObject({ code: "constraint", line: 6, column: "p", cause: expect.stringContaining('"c_p"') });
    expect(await database.rows("select * from c order by 1")).toEqual(["1|2", "2|2"]);
  });

  test.each([
    ["its value", add("c", { id: 3, p: 9000 })],
    ["its key", change("pair", { id: 3 }, { id: 3, b: 9 })],
  ])(
    "an orphan that is known by %s is named, though it came chunks before its transaction's end",
    async (_, orphan) => {
      const database = await fresh(`${SHOP} create table two (a int, b int, primary key (a, b));
      create table pair (a int, b int, id int primary key, foreign key (a, b) references two (a, b));
      insert into two values (1, 1); insert into pair values (1, 1, 3)`);
      const log = whole(add("c", { id: 4, p: 2 }), orphan, ...range(3, 3000).map((id) => add("p", { id })));
      const { halt } = await applyLog(database, log, {}, { bufferBytes: 50_000 });
      expect(halt).toMatchObject({ code: "constraint", line: 3, cause: expect.stringContaining("(id = 3)") });
      expect(await database.rows("select count(*) from p")).toEqual(["2"]);
    },
  );

  test.each([
    ["part of a foreign key", change("pair", { id: 1 }, { id: 1, b: 9 }), "this update (id = 1) breaks"],
    ["none of it, and no key", add("loose", { v: 1 }), "this or another change breaks"],
  ])("an orphan is found when its change sends %s", async (_, orphan, cause) => {
    const database = await fresh(`create table two (a int, b int, primary key (a, b));
      create table pair (id int primary key, a int, b int, foreign key (a, b) references two (a, b));
      create table loose (v int, a int default 9, b int default 9, foreign key (a, b) references two (a, b));
      insert into two values (1, 1), (1, 2); insert into pair values (1, 1, 1)`);
    const sound = whole(drop("two", { a: 1, b: 1 }), change("pair", { id: 1 }, { id: 1, b: 2 }));
    expect((await applyLog(database, [...sound, ...whole(orphan)])).halt).toMatchObject({
      code: "constraint",
      line: 6,
      cause: expect.stringContaining(cause),
    });
    expect(await database.rows("select * from pair")).toEqual(["1|1|2"]);
  });

  test("a key that refers to a generated column has its action run, and its orphans found", async () => {
    const database =
      await fresh(`create table p (id int primary key, a int, twice int generated always as (a * 2) stored unique);
      create table c (id int primary key, p int, foreign key (p) references p (twice) on update cascade);
      create table strict (id int primary key, p int, foreign key (p) references p (twice));
      insert into p (id, a) values (1, 1), (2, 2); insert into c values (1, 2); insert into strict values (1, 4)`);
    // The delete turns the foreign keys off.
    const set = (id, a) => whole(change("p", { id }, { id, a }), drop("p", { id: 9 }));
    const { halt } = await applyLog(database, [...set(1, 5), ...set(2, 2), ...set(2, 3)]);
    expect([halt, await database.rows("table c")]).toMatchObject([{ code: "constraint", line: 10 }, ["1|10"]]);
  });

  test("where the actions run, an update of a row that they removed halts, and one that was never there converges", async () => {
    const database = await fresh(SHOP);
    const log = [...whole(drop("p", { id: 9 }), change("c", { id: 7 }, { id: 7, p: 2 })), ...MERGE];
    const { halt } = await applyLog(database, log, { cascades: "not-in-files" });
    expect(halt).toMatchObject({ code: "conflict", line: 7, remedy: expect.stringContaining("constraints") });
    expect(await database.rows("select * from c order by 1")).toEqual(["1|1", "2|2", "7|2"]);
  });
});

test("a key that refers to a column that MySQL updates itself has its action run, and its orphans found", async () => {
  const database =
    await freshMysql(`create table p (id int primary key, a int, at datetime on update current_timestamp, unique (at, id));
    create table c (at datetime, p int primary key, foreign key (at, p) references p (at, id) on update cascade);
    create table strict (at datetime, p int primary key, foreign key (at, p) references p (at, id));
    insert into p values (1, 1, '2020-01-01'), (2, 2, '2020-01-01');
    insert into c values ('2020-01-01', 1); insert into strict values ('2020-01-01', 2)`);
  // The delete turns the foreign keys off. An update that changes nothing leaves the time as it is.
  const set = (id, a) => whole(change("p", { id }, { id, a }), drop("p", { id: 9 }));
  const { halt } = await applyLog(database, [...set(1, 5), ...set(2, 2), ...set(2, 3)]);
  const followed = await database.rows("select id, a from p join c using (at) where at > '2020-01-01'");
  expect([halt, followed]).toMatchObject([{ code: "constraint", line: 10 }, ["1|5"]]);
});

test("tables whose foreign keys are checked by the batch fold", async () => {
  const database = await freshPostgres(SHOP);
  const log = range(3, 20).flatMap((id) =>
    whole(add("p", { id }), add("c", { id, p: id }), drop("p", { id }), drop("c", { id })),
  );
  const { halt, logged } = await applyLog(database, log);
  expect([halt, logged("row-by-row")]).toEqual([undefined, []]);
});

describe("a child whose parent is written in the same batch", () => {
  const PLAIN = "create table p (id int primary key); create table c (id int primary key, p int references p);";
  const PURGE = `${PLAIN} create table purge (id int);
    create function purge() returns trigger language plpgsql as 'begin delete from p where id = 1; return null; end';
    create trigger purge after insert on purge for each row execute function purge()`;
  const PARTITIONED = `create table p (id int, part int, primary key (id, part)) partition by list (part);
    create table p_1 partition of p (unique (id)) for values in (1); create table p_2 partition of p for values in (2);
    create table c (id int primary key, p int references p_1 (id))`;
  const [parent, child] = [add("p", { id: 1 }), add("c", { id: 1, p: 1 })];
  // With so many changes the foreign keys are checked by the batch.
  const others = range(2, 300).map((id) => add("c", { id, p: null }));

  test("goes with its checks in one round trip, and needs no check of its own", async () => {
    const database = await freshPostgres(PLAIN);
    const send = vi.spyOn(PostgresSession.prototype, "send");
    expect((await applyLog(database, whole(parent, child, ...others, drop("p", { id: 9 })))).halt).toBeUndefined();
    const trips = send.mock.calls.map(([all]) => all.filter(({ sql }) => /suspect|INTO "public"."c"/.test(sql)));
    expect(trips.map(({ length }) => length).filter(Boolean)).toEqual([2]);
    expect(await database.rows("select * from c where p is not null")).toEqual(["1|1"]);
  });

  test.each([
    ["the parent is then deleted", PLAIN, [parent, child, drop("p", { id: 1 })]],
    ["the parent was deleted again before it", PLAIN, [parent, drop("p", { id: 1 }), child]],
    ["the parent then gets another key", PLAIN, [parent, child, change("p", { id: 1 }, { id: 2 })]],
    ["a trigger has removed the parent", PURGE, [parent, add("purge", { id: 1 }), child, drop("p", { id: 9 })]],
    ["the parent went to another partition", PARTITIONED, [add("p", { id: 1, part: 2 }), child]],
  ])("still halts as an orphan if %s", async (_, schema, changes) => {
    const database = await freshPostgres(schema);
    const { halt } = await applyLog(database, whole(...changes, ...others), { constraints: "enforce" });
    expect([halt?.code, await database.rows("table c")]).toEqual(["constraint", []]);
  });
});

test("an orphan is found in a transaction with too many values to keep", async () => {
  const database = await freshPostgres(SHOP);
  const children = range(3, 60_000).map((id) => add("c", { id, p: id }));
  const parents = range(4, 60_000).map((id) => add("p", { id }));
  const { halt } = await applyLog(database, ["begin", ...children, ...parents, "commit"], {}, { bufferBytes: 1 << 20 });
  expect(halt).toMatchObject({ code: "constraint", cause: expect.stringContaining('"c_p"') });
});

test("a parent that another session is deleting is waited for", async () => {
  const database = await freshPostgres(`${SHOP} insert into p values (3)`);
  const other = database.session();
  await other.query("begin; delete from p where id = 3");
  const running = applyLog(database, whole(drop("p", { id: 9 }), add("c", { id: 3, p: 3 })));
  const waiting = "select 1 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
  await expect.poll(() => database.rows(waiting), { timeout: 60_000 }).toHaveLength(1);
  await other.query("commit");
  expect((await running).halt).toMatchObject({ code: "constraint", line: 3 });
});

test("without the right to stop the actions, a plain cascade converges and a wrong one halts", async () => {
  const user = uniqueName("user_");
  const database = await freshPostgres(`${SHOP} create role ${user} login; grant all on p, c, g to ${user}`);
  cleanUpLater(() => database.query(`drop owned by ${user} cascade; drop role ${user}`));
  await database.query(`grant create on database ${database.name} to ${user}`);
  const url = Object.assign(new URL(database.url), { username: user }).href;
  const log = [
    ...whole(add("p", { id: 3 }), add("c", { id: 3, p: 3 })),
    ...whole(drop("p", { id: 3 }), drop("c", { id: 3 })),
    ...MERGE,
  ];
  expect((await applyLog({ url }, log)).halt).toMatchObject({
    line: 11,
    remedy: expect.stringContaining("constraints"),
  });
  expect(await database.rows("select * from g order by 1")).toEqual(["1|1", "2|2"]);
});

describe("a trigger", () => {
  const TABLES = "create table t (id int primary key, v int); create table log (id int);";
  const ON_POSTGRES = `${TABLES} create function keep(n int) returns void language sql as 'insert into log values (n)';
    create function note() returns trigger language plpgsql as $$ begin perform keep(new.id); new.v := 7; return new; end $$;
    create trigger note before insert on t for each row execute function note()`;
  const ON_MYSQL = `${TABLES} create trigger note before insert on t for each row begin insert into log values (new.id); set new.v = 7; end`;
  const both = whole(add("t", { id: 2, v: 1 }), add("log", { id: 2 }));

  test.each([
    ["PostgreSQL", () => freshPostgres(ON_POSTGRES)],
    ["MySQL", () => freshMysql(ON_MYSQL)],
  ])("fires on %s, and halts the stream once that carries the table that it writes to", async (_, fresh) => {
    const database = await fresh();
    const { halt, logged, folder } = await applyLog(database, whole(add("t", { id: 1, v: 1 })));
    expect(halt).toBeUndefined();
    expect(logged("warning")).toContainEqual(expect.objectContaining({ code: "trigger-overwrites" }));
    const halted = await applyLog(database, { "2.jsonl": wal2json(both) }, { onError: "reject" }, { folder });
    expect(halted.halt).toMatchObject({ file: "2.jsonl", line: 3, remedy: expect.stringContaining("constraints") });
    expect(await database.rows("select * from log")).toEqual(["1"]);
    const chosen = await applyLog(database, {}, { constraints: "enforce" }, { folder });
    expect([chosen.halt, chosen.logged("warning").filter(({ code }) => code === "trigger-overwrites")]).toEqual([
      undefined,
      [],
    ]);
  });

  test("is foretold by check, as is an action that it keeps running", async () => {
    const schema = `${ON_POSTGRES}; ${SHOP} create trigger idle before update on p for each row execute function suppress_redundant_updates_trigger()`;
    const site = await setUp("postgres", { "1.jsonl": wal2json([...both, ...MERGE]) }, {}, schema);
    const said = (await site.check()).problems.map(({ severity, cause }) => `${severity}: ${cause}`).join("\n");
    expect(said).toMatch(/halt: trigger "note" of public.t writes to public.log/);
    expect(said).toMatch(/warning: trigger "note" of public.t sets column "v"/);
    expect(said).toMatch(/warning: the files hold the cascades from public.p to public.c.*trigger "idle"/);
  });

  test("sees the server's own planner settings", async () => {
    const database = await freshPostgres(`create table t (id int primary key); create table seen (setting text);
      create function note() returns trigger language plpgsql as
        $$ begin insert into seen values (current_setting('enable_seqscan')); return null; end $$;
      create trigger at_once after insert on t for each row execute function note();
      create constraint trigger later after insert on t initially deferred for each row execute function note()`);
    await applyLog(database, whole(add("t", { id: 1 })));
    expect(await database.rows("select * from seen")).toEqual(["on", "on"]);
  });

  test.each([
    ['INSERT INTO "public"."Log" SELECT 1; -- delete from t_history', ["Log"], []],
    ["update only log l set n = 1; raise 'update t_history failed'", ["Log"], []],
    ["if new.v = 1 then new.w = 2; end if; select 1 into new.x", [], ["w", "x"]],
    ["execute format('insert into %I values (1)', tg_table_name || '_history')", ["t_history"], []],
    ["perform from log for update; insert into elsewhere.log values (1)", [], []],
  ])("is read from its source: %s", (body, writes, assigns) => {
    const tables = ["t", "Log", "t_history"].map((name) => ({ schema: "public", name, family: name }));
    expect(effectsOf({ body }, tables[0], tables, new Map())).toEqual({ writes, assigns });
  });
});

test("the default for constraints reads as enforce, and is no choice even after a trip through JSON", () => {
  const [unset, set] = [parseStream({}), parseStream({ constraints: "enforce" })];
  expect(unset.constraints).toBe("enforce");
  expect([unset, set].map((settings) => choseConstraints(JSON.parse(JSON.stringify(settings))))).toEqual([false, true]);
});

test("a delete in a table with no key tells a bpchar's trailing spaces apart", async () => {
  const database = await freshPostgres("create table t (v bpchar); insert into t values ('a'), ('a ')");
  await applyLog(database, whole(drop("t", { v: "a " })));
  expect(await database.rows("select v from t")).toEqual(["a"]);
});

test("a halt gives the column that its cause belongs to", async () => {
  const database = await freshPostgres("create table t (id int, v varchar(5), n int)");
  const { halt } = await applyLog(database, whole(add("t", { id: 4, v: "longer text", n: 5000000000 })));
  expect(halt.cause).toMatch(/"v".*too long|"n".*out of range/);
});
