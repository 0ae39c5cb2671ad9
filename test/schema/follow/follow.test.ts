import { describe, expect, test } from "vitest";
import { remediesFor } from "../../../lib/cli/views/remedies.ts";
import { connectTarget } from "../../../lib/engines/connect.ts";
import { ENGINES, EVOLVES, jsonl, setUp } from "../support.ts";

const T = "create table t (id int primary key, v varchar(8)); insert into t values (1, 'a');";

const ddl = (sql, more = {}) => ({
  data: null,
  database: "shop",
  table: "t",
  isDdl: true,
  type: "ALTER",
  sql,
  ...more,
});
const row = (data, table = "t", type = "INSERT", more = {}) => ({
  database: "shop",
  table,
  isDdl: false,
  type,
  data: [data],
  ...more,
});
const file = (...records) => ({ "1.json": jsonl(...records) });

async function skip(target, { file, line }) {
  const database = await connectTarget(target.url);
  const directives = [{ kind: "skip-transaction", file, line }];
  await database.state
    .stream(target.name)
    .locked((_, change) => change({ directives }))
    .finally(() => database.close());
}

describe.each(ENGINES)("on %s", (engine) => {
  test('"apply" follows a migration through the mapping, and runs none of its SQL', async () => {
    const records = file(
      ddl(
        "alter table t add note text not null default '''; drop table kept; \\\\ --', add secret int default 1, modify v varchar(40)",
      ),
      row({ id: "2", v: "longer than eight", note: "n", secret: "7" }),
      ddl("alter table t change v note varchar(40), change note v text"),
      ddl("create table fresh like t"),
      row({ id: "9", note: "x", v: "y" }, "fresh"),
      ddl("rename table fresh to made"),
      ddl("drop table kept", { database: "staging" }),
      ddl("drop table tidegate.streams, tidegate_streams, tmp_1"),
    );
    const stream = { onDdl: "apply", tables: { t: { columns: { secret: null } }, "tmp_*": { skip: true } } };
    const target = await setUp(
      engine,
      records,
      stream,
      `${T} create table kept (id int); create table tmp_1 (id int);`,
    );
    expect(await target.apply()).toBeUndefined();
    expect(await target.query("select * from t order by id")).toEqual([
      { id: "1", note: "a", v: "'; drop table kept; \\ --" },
      { id: "2", note: "longer than eight", v: "n" },
    ]);
    expect(
      await target.rows("select id from made union all select id from kept union all select id from tmp_1"),
    ).toEqual(["9"]);
  });

  test("what cannot be followed halts and names the repair, unless no row is affected, and can be skipped", async () => {
    const records = file(
      ddl("alter table e add at datetime default current_timestamp"),
      ddl("alter table t add at datetime default current_timestamp"),
      ddl("alter table t modify n decimal(6,1)"),
      row({ id: "2", v: "b" }),
    );
    const target = await setUp(
      engine,
      records,
      { onDdl: "apply" },
      `${T} create table e (id int); alter table t add n decimal(6,2) default 1.25;`,
    );
    expect(await target.apply()).toMatchObject({
      code: "ddl",
      line: 2,
      remedy: expect.stringContaining("verify --repair"),
    });
    expect(await target.rows("select at from e")).toEqual([]);
    await target.query("alter table t add at date");
    const halt = await target.apply();
    expect(halt).toMatchObject({ line: 3, cause: expect.stringContaining("rewritten") });
    await skip(target, halt);
    expect(await target.apply()).toBeUndefined();
    expect(await target.rows("select id from t order by id")).toEqual(["1", "2"]);
  });

  test("a table that is not a mirror loses nothing", async () => {
    const records = file(
      ddl("alter table t drop must"),
      ddl("alter table t rename column v to w"),
      row({ id: "2", w: "b" }),
      ddl("drop table t"),
    );
    const sql =
      "create table t (id int primary key, v text, must int not null, _deleted boolean); insert into t values (1, 'a', 7, false)";
    const target = await setUp(engine, records, { onDdl: "apply", tableDefaults: { mode: "soft-delete" } }, sql);
    expect(await target.apply()).toBeUndefined();
    expect(await target.rows("select w, must from t order by id")).toEqual(["a|7", "b|<null>"]);
  });

  test("check lists the changes that wait, and makes none", async () => {
    const target = await setUp(
      engine,
      file(ddl("alter table t rename column v to w"), row({ id: "2", w: "b" })),
      {},
      T,
    );
    const halting = (await target.check()).problems;
    expect(halting).toContainEqual(expect.objectContaining({ severity: "halt", code: "ddl", line: 1 }));
    const { problems } = await target.check({ onDdl: "apply" });
    expect(problems).toContainEqual(
      expect.objectContaining({ code: "ddl", remedy: expect.stringContaining("RENAME COLUMN") }),
    );
    expect(problems.filter(({ severity }) => severity === "halt")).toEqual([]);
    expect(await target.rows("select v from t")).toEqual(["a"]);
  });

  test("schema prints the ALTER for a declared type that has grown, and for an enum's new value", async () => {
    const enumType =
      engine === "postgres"
        ? "create type mood as enum ('calm'); alter table t add m mood"
        : "alter table t add m enum('calm')";
    const mysqlType = { id: "bigint", v: "varchar(40)", m: "enum('calm','busy')" };
    const target = await setUp(
      engine,
      file(row({ id: "5000000000", v: "longer than eight", m: "busy" }, "t", "INSERT", { mysqlType })),
      {},
      T + enumType,
    );
    expect(await target.apply(EVOLVES)).toMatchObject({ code: "bad-value" });
    await target.query((await target.lacking()).sql);
    expect((await target.lacking()).sql).toBe("");
    expect(await target.apply()).toBeUndefined();
  });
});

test("a MySQL enum gains a label beside one that has a backslash or a line break", async () => {
  const declared = String.raw`enum('a\\b','c\nd','it''s'`;
  const records = file(ddl(`alter table t modify m ${declared},'new')`), row({ id: "2", m: "new" }));
  const sql = String.raw`create table t (id int primary key, m ${declared})); insert into t values (1, 'a\\b')`;
  const target = await setUp("mysql", records, { onDdl: "apply" }, sql);
  expect(await target.apply()).toBeUndefined();
  expect(await target.rows("select m from t order by id")).toEqual(["a\\b", "new"]);
  expect((await target.rows("show columns from t like 'm'"))[0]).toContain(`${declared},'new')`);
});

describe("by default", () => {
  const run = async (records, sql = T, stream = {}) => {
    const target = await setUp("postgres", file(...records), stream, sql);
    return { ...target, halt: await target.apply() };
  };

  test("a change that leaves no wrong row is only logged", async () => {
    const harmless = [
      "alter table t add index i (v), add w int, modify v varchar(99) not null",
      "alter table t drop v",
      "create table t (id int primary key)",
      "create table unseen (id int)",
      "alter table skipped rename column a to b",
      "drop table empty",
    ];
    const sql = `${T} create table empty (id int); create table skipped as select 1 as a`;
    const { halt, events, rows } = await run([...harmless.map((each) => ddl(each)), row({ id: "2" })], sql, {
      tables: { skipped: { skip: true } },
    });
    expect(halt).toBeUndefined();
    expect(await rows("select * from t order by id")).toEqual(["1|a", "2|<null>"]);
    const logged = events.filter(({ event }) => event === "control");
    expect(logged.map(({ line }) => line)).toEqual([1, 2, 3, 4, 5, 6]);
    expect(logged[1]).toMatchObject({ table: "shop.t", does: 'dropped column "v" of shop.t' });
  });

  test("the halt never gives SQL that is cut short, and offers a skip that keeps the rows", async () => {
    const columns = Array.from({ length: 40 }, (_, at) => `add c${at} int default 1`);
    const { halt } = await run([ddl(`alter table t ${columns}`)]);
    expect(halt.remedy).toMatch(/^`tidegate check` prints the SQL[^…]*$/);
    expect(remediesFor(halt, {}).at(-1).effect).toBe(
      "leave out the schema change at 1.json line 1, but apply its transaction's rows",
    );
  });

  test.each([
    [["alter table t rename column old to mid", "alter table t rename column mid to v"], ""],
    [["alter table t add x int default 1", "alter table t rename column x to y"], "alter table t add y int default 1"],
    [["alter table t add x int default 1", "alter table t drop x"], ""],
    [["alter table t rename column v to w", "alter table t add v int default 1"], "alter table t add w text"],
    [["alter table t drop x", "alter table t add x int default 1"], "alter table t add x int default 1"],
    [["rename table t to t_old, t_new to t", "drop table t_old"], ""],
    [["alter table t drop primary key", "alter table t add primary key (id)"], ""],
  ])("a target that has the last shape of %j goes on", async (statements, migration) => {
    expect(
      (
        await run(
          statements.map((each) => ddl(each)),
          T + migration,
        )
      ).halt,
    ).toBeUndefined();
  });

  test.each([
    [["alter table t add x int default 1"], "", 1],
    [["drop table t", "create table t (id int primary key, v text)"], "", 1],
    [["alter table t drop v", "alter table t add v text"], "", 2],
    [["rename table t to x, u to t, x to u"], "create table u (id int)", 1],
    [["rename table t to t_old, t_new to t", "drop table t_old"], "create table t_new (id int)", 1],
    [["alter table t drop primary key, add primary key (id, v)"], "", 1],
    [["alter table t truncate partition p0"], "", 1],
  ])("%j halts", async (statements, sql, line) => {
    const { halt, apply } = await run(
      statements.map((each) => ddl(each)),
      T + sql,
    );
    expect(halt).toMatchObject({ code: "ddl", line });
    expect(await apply({ onDdl: "ignore" })).toBeUndefined();
  });
});

describe("producers", () => {
  const applied = async (files, query = "select * from t order by id") => {
    const target = await setUp("postgres", files, { onDdl: "apply" }, T);
    return (await target.apply()) ?? (await target.rows(query));
  };
  const source = { connector: "mysql", db: "shop", table: "t", server_id: 1, file: "bin.000001", row: 0 };
  const change = (pos, ddl, type, more = {}) => ({
    source: { ...source, pos },
    databaseName: "shop",
    ddl,
    tableChanges: [{ type, id: '"shop"."t"', ...more }],
  });
  const insert = (pos, after) => ({ op: "c", source: { ...source, pos }, after });

  test("Debezium's schema changes, which a resend does not repeat", async () => {
    const table = {
      primaryKeyColumnNames: ["id"],
      columns: [{ name: "id", typeName: "INT UNSIGNED", optional: false }],
    };
    const records = [
      insert(5, { id: 2, v: "b" }),
      change(10, "DROP TABLE t", "DROP"),
      change(20, "CREATE TABLE t (id int unsigned primary key)", "CREATE", { table }),
      insert(30, { id: 4000000000 }),
      change(40, "ALTER TABLE t ADD r char(2) DEFAULT 'EU'", "ALTER", { table }),
    ];
    expect(await applied(file(...records, ...records))).toEqual(["4000000000|EU"]);
  });

  test("Debezium's schema changes in a lane of their own remove nothing", async () => {
    const files = {
      "shop/1.json": jsonl(change(10, "DROP TABLE t", "DROP")),
      "shop.t/1.json": jsonl(insert(30, { id: 3, v: "c" })),
    };
    expect(await applied(files)).toMatchObject({ code: "ddl", cause: expect.stringContaining("no order") });
  });

  test("the trigger's messages through Debezium", async () => {
    const described = (name) => ({
      ...{ schema: "public", name: "t", key: [], partition: null, partitionBy: null },
      columns: [{ number: 2, name, type: "text", nullable: true, labels: null }],
    });
    const content = Buffer.from(JSON.stringify({ before: described("v"), after: described("w") })).toString("base64");
    const source = { connector: "postgresql", db: "shop", schema: "public", table: "t", txId: 7 };
    const records = file(
      { op: "c", source, after: { id: 2, v: "b" } },
      { op: "m", source, message: { prefix: "tidegate.ddl", content } },
      { op: "m", source, message: { prefix: "outbox", content } },
      { op: "c", source, after: { id: 3, w: "c" } },
    );
    expect(await applied(records, "select w from t order by id")).toEqual(["a", "b", "c"]);
  });

  test("DMS's control records", async () => {
    const metadata = { "record-type": "control", "schema-name": "shop", "table-name": "t" };
    const columns = { id: { type: "INT32", nullable: false }, v: { type: "STRING", length: 8, nullable: true } };
    const control = {
      "old-table-def": { columns },
      "table-def": { columns: { ...columns, n: { type: "NUMERIC", precision: 5, scale: 2, nullable: true } } },
    };
    const records = file(
      { metadata: { ...metadata, operation: "drop-table" } },
      { metadata: { ...metadata, operation: "add-column" }, control },
      { metadata: { ...metadata, "record-type": "data", operation: "insert" }, data: { id: 2, n: 1.5 } },
    );
    expect(await applied(records)).toEqual(["2|<null>|1.50"]);
  });

  test("GoldenGate's DDL", async () => {
    const records = file(
      { table: "SHOP.T", op_type: "DDL", ddl: "ALTER TABLE shop.t ADD (qty NUMBER(5) DEFAULT 3 NOT NULL)" },
      { table: "SHOP.T", op_type: "I", after: { ID: 2, V: "b", QTY: 4 } },
    );
    expect(await applied(records)).toEqual(["1|a|3", "2|b|4"]);
    const record = { table: "SHOP.T", op_type: "DDL" };
    expect(await applied(file({ ...record, ddl: "truncate table t drop storage" }))).toEqual([]);
    for (const unread of [record, { ...record, ddl: { text: "drop table t" } }])
      expect(await applied(file(unread))).toMatchObject({ code: "unreadable-file", line: 1 });
  });
});

describe("with no DDL in the files", () => {
  test("a column that comes in another's place halts, even in a table that the stream makes", async () => {
    const target = await setUp(
      "postgres",
      file(row({ id: "1", v: "a" }), row({ id: "2", v: "b", x: "1" }), row({ id: "3", w: "c", x: "2" })),
      EVOLVES,
    );
    expect(await target.apply()).toMatchObject({ line: 3, remedy: expect.stringContaining('rename "v" to "w"') });
    await target.query("alter table t rename v to w");
    expect(await target.apply()).toBeUndefined();
    expect(await target.rows("select w from t order by id")).toEqual(["a", "b", "c"]);
  });

  test("a column that comes long after another went is added", async () => {
    const target = await setUp("postgres", file(row({ id: "2" })), EVOLVES, T);
    expect(await target.apply()).toBeUndefined();
    target.drop({ "2.json": jsonl(row({ id: "3", w: "c" })) });
    expect(await target.apply()).toBeUndefined();
  });

  test("a new table that gets changes to rows it never had is not made beside its twin", async () => {
    const update = (id, table) => row({ id, v: "z" }, table, "UPDATE", { old: [{ v: "a" }] });
    const records = file(
      row({ id: "5", v: "a" }, "fine"),
      update("5", "fine"),
      row({ id: "2", v: "b" }, "u"),
      update("1", "u"),
    );
    const target = await setUp("postgres", records, EVOLVES, T);
    expect(await target.apply()).toMatchObject({ line: 4, remedy: expect.stringMatching(/renamed.*partition/) });
    expect(await target.rows("select * from fine")).toEqual(["5|z"]);
  });
});
