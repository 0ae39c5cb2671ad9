// By default each input is larger in memory than the heap that it is given. TIDEGATE_TEST_FULL_SIZE=1 runs the sizes
// in docs/limits.md, with no cap, and prints what they took.
import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { tempFolder } from "../support/folder.ts";
import { freshPostgres } from "../support/postgres.ts";
import { ENGINES, jsonLines } from "./engines.ts";
import { FULL_SIZE, MOST_MB, measured } from "./measured.ts";

const HEAP_MB = FULL_SIZE ? undefined : 128;
const TIMEOUT_MS = FULL_SIZE ? 3_600_000 : undefined;

describe.each(ENGINES)("on $name", ({ name, fresh, longText }) => {
  /** Applies one file of `rows` inserts of `width` characters, which must make one commit. */
  async function applyAsOneCommit({ rows, width, framed }) {
    const database = await fresh(`create table t (id int primary key, v ${longText})`);
    const folder = tempFolder();
    const write = (...records) => appendFileSync(join(folder, "1.jsonl"), jsonLines(...records));
    const tx = framed ? "1" : undefined;
    const insert = (id) => ({ op: "insert", tx, table: "t", after: { id, v: `${id}.`.padEnd(width, "x") } });
    const atOnce = width > 1000 ? 1 : 1000;
    if (framed) write({ op: "begin", tx });
    for (let id = 0; id < rows; id += atOnce) write(...Array.from({ length: atOnce }, (_, n) => insert(id + n)));
    if (framed) write({ op: "commit", tx });

    const run = await measured(["apply", folder, "--to", database.url, "--json"], HEAP_MB);
    if (FULL_SIZE) console.log(`${name}, ${rows} rows of ${width}: ${run.peakMb} MB, ${run.cpuSeconds} s of CPU`);
    expect([run.status, run.stderr]).toEqual([0, ""]);
    expect(JSON.parse(run.stdout.trim().split("\n").at(-1))).toMatchObject({ commits: 1, rows });
    expect(await database.rows("select count(*), sum(length(v)) from t")).toEqual([`${rows}|${rows * width}`]);
    expect(run.peakMb).toBeLessThan(MOST_MB);
    return run.cpuSeconds;
  }

  it.for([
    { what: "one source transaction of many rows", width: 40, framed: true, small: 300_000, full: 3_000_000 },
    { what: "a group of 1 MB rows", width: 1_000_000, framed: false, small: 200, full: 2000 },
  ])("$what applies in bounded memory", { timeout: TIMEOUT_MS }, async ({ small, full, ...shape }) => {
    const cpuSeconds = await applyAsOneCommit({ ...shape, rows: small });
    if (FULL_SIZE) expect(await applyAsOneCommit({ ...shape, rows: full })).toBeLessThan(13 * cpuSeconds);
  });

  it("a reject of 1 MB rows is replayed in bounded memory", async () => {
    const database = await fresh("create table t (id int primary key, v varchar(5))");
    const folder = tempFolder();
    const config = join(tempFolder({ "c.json": '{ "streams": { "wide": { "onError": "reject" } } }' }), "c.json");
    for (let id = 0; id < 100; id++) {
      const record = { op: "insert", tx: "1", table: "t", after: { id, v: "x".repeat(1e6) } };
      appendFileSync(join(folder, "1.jsonl"), jsonLines(record));
    }
    const target = ["--to", database.url, "--config", config];
    expect((await measured(["apply", folder, ...target], 128)).status).toBe(0);
    await database.query(`drop table t; create table t (id int primary key, v ${longText})`);

    const run = await measured(["rejects", "replay", "--all", "--yes", ...target], 128);
    expect(run.status, run.stderr).toBe(0);
    expect(await database.rows("select count(*), sum(length(v)) from t")).toEqual(["100|100000000"]);
  });
});

// Keys of 13 characters or more are slices of the file's text, so remembering one can keep its whole row in memory.
describe("one source transaction of 1 MB rows applies in bounded memory", () => {
  const ROWS = 200;
  const keyOf = (n) => String(n).padStart(20, "0");
  const keys = `select lpad(n::text, 20, '0') from generate_series(1, ${ROWS}) n`;

  it.for([
    {
      what: "when it updates a table with a second unique key",
      schema: `create table t (id text primary key, v text, code int unique); insert into t ${keys}`,
      op: "update",
    },
    {
      what: "when it updates a table with no key",
      schema: `create table t (id text, v text); insert into t ${keys}`,
      op: "update",
    },
    {
      what: "when its foreign keys are checked at its end",
      schema: `create table p (id text primary key); insert into p ${keys};
        create table t (id text primary key references p, v text)`,
      settings: { cascades: "in-files" },
    },
    {
      what: "when it writes a history",
      schema: "create table t (id text, v text, _valid_from timestamptz, _valid_to timestamptz)",
      settings: { tables: { t: { mode: "history", key: ["id"] } } },
    },
  ])("$what", async ({ schema, op = "insert", settings = {} }) => {
    const database = await freshPostgres(schema);
    const folder = tempFolder();
    const config = join(tempFolder({ "c.json": JSON.stringify({ streams: { wide: settings } }) }), "c.json");
    const write = (record) =>
      appendFileSync(join(folder, "1.jsonl"), jsonLines({ tx: "1", time: "2026-03-01T00:00:00Z", ...record }));
    write({ op: "begin" });
    for (let n = 1; n <= ROWS; n++) {
      const id = keyOf(n);
      write({ op, table: "t", before: op === "update" ? { id } : undefined, after: { id, v: "x".repeat(1e6) } });
    }
    write({ op: "commit" });

    const run = await measured(["apply", folder, "--to", database.url, "--config", config, "--json"], 128);
    expect(run.status, run.stderr).toBe(0);
    expect(await database.rows("select count(*), sum(length(v)) from t")).toEqual([`${ROWS}|${ROWS * 1e6}`]);
  });
});

it.for(["check", "schema"])("%s reads 1 MB rows of many tables in bounded memory", async (command) => {
  const tables = Array.from({ length: 200 }, (_, n) => `t${n}`);
  const database = await freshPostgres(tables.map((name) => `create table ${name} (id text primary key);`).join(""));
  const folder = tempFolder();
  for (const table of tables) {
    const after = { id: table.padStart(20, "0"), v: "x".repeat(1e6) };
    appendFileSync(join(folder, "1.jsonl"), jsonLines({ op: "insert", table, after }));
  }
  const run = await measured([command, folder, "--to", database.url], 128);
  expect(run.stdout, run.stderr).toContain("t199");
});

it("lanes that have been read keep none of their 1 MB rows in memory", async () => {
  const tables = Array.from({ length: 200 }, (_, n) => `t${n}`);
  const database = await freshPostgres(
    tables.map((name) => `create table ${name} (id int primary key, v text);`).join(""),
  );
  const folder = tempFolder();
  for (const table of tables) {
    const lane = join(folder, "public", table);
    mkdirSync(lane, { recursive: true });
    appendFileSync(join(lane, "20260301-030405000.csv"), `I,2026-03-01 03:04:05.000000,1,${"x".repeat(1e6)}\n`);
  }
  const run = await measured(["apply", folder, "--to", database.url, "--json"], 128);
  expect(run.status, run.stderr).toBe(0);
  expect(JSON.parse(run.stdout.trim().split("\n").at(-1))).toMatchObject({ rows: 200 });
});
