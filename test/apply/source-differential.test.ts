/**
 * Random statements run on a real source, and what it logs must make the target equal to it. Replaying rows one at a
 * time cannot show this, since it repeats cascades too. The log is read with test_decoding, which comes with
 * PostgreSQL, and rewritten as wal2json's. TIDEGATE_SEEDS=100-900 runs those seeds instead of the first few.
 */
import { describe, expect, test } from "vitest";
import { uniqueName } from "../support/database.ts";
import { freshMysql } from "../support/mysql.ts";
import { freshPostgres } from "../support/postgres.ts";
import { applyLog, type LogRecord } from "./apply-log.ts";
import { range } from "./harness.ts";
import { type Random, seeded } from "./random.ts";

const TABLES = ["reply", "note", "job", "tag", "part", "line", "coded", "tree", "p"];
const SEEDS_IN_A_TEST = 4;
const TRANSACTIONS = 12;

/** Children that are keyed by their parent, that have no key, that refer to a unique column, and to partitions. */
function schemaOf(random: Random) {
  const rule = () => random.pick(["cascade", "cascade", "cascade", "set null", "no action"]);
  const [any, kept] = [() => `on delete ${rule()} on update ${rule()}`, "on delete cascade on update cascade"];
  const tables = [
    "p (id int primary key, code int unique, v int)",
    `tree (id int primary key, up int, p int, foreign key (up) references tree (id) ${any()}, foreign key (p) references p (id) ${any()})`,
    `coded (code int, id int, primary key (code, id), foreign key (code) references p (code) ${kept})`,
    `line (p int, id int, v int, primary key (p, id), foreign key (p) references p (id) ${kept})`,
    `part (id int primary key, p int, line int, foreign key (p, line) references line (p, id) ${any()})`,
    `tag (p int, id int, foreign key (p) references p (id) ${any()})`,
    "job (id int, state int, primary key (id, state))",
    `note (id int primary key, job int, state int, foreign key (job, state) references job (id, state) ${kept})`,
    `reply (id int primary key, note int, foreign key (note) references note (id) ${any()})`,
  ];
  const rows = [
    "p values (11, 21, 0), (12, 22, 0), (13, 23, 0), (14, 24, 0)",
    "tree values (1, null, 11), (2, 1, 12), (3, 2, 12), (4, 1, null)",
    "coded values (21, 1), (22, 1), (22, 2)",
    "line values (11, 1, 0), (12, 1, 1), (12, 2, 2), (13, 1, 3)",
    "part values (1, 11, 1), (2, 12, 1), (3, 12, 2)",
    "tag values (11, 1), (12, 1), (12, 1), (13, 2)",
    "job values (1, 0), (2, 0), (3, 1)",
    "note values (1, 1, 0), (2, 2, 0), (3, 3, 1)",
    "reply values (1, 1), (2, 1), (3, 3)",
  ];
  return {
    tables: tables.map((each) => `create table ${each};`).join(""),
    rows: rows.map((each) => `insert into ${each};`).join(""),
  };
}

const partitioned = (tables: string) =>
  tables.replace(
    "primary key (id, state));",
    `primary key (id, state)) partition by list (state);
     create table job_0 partition of job for values in (0); create table job_1 partition of job for values in (1);`,
  );

function statement(random: Random, n: number) {
  const some = random.pick(["true", "id % 2 = 0", "id % 3 = 1", "id % 4 = 2"]);
  return random.pick([
    `update p set id = id - 1 where ${some}`,
    "update p set id = id - 1",
    "update p set code = code - 1",
    `update p set v = v + 1 where ${some}`,
    `update tree set id = id + ${n} where ${some}`,
    `update line set id = id + 1, v = ${n} where ${some}`,
    `update job set state = 1 - state where ${some}`,
    `delete from ${random.pick(TABLES)} where id % 4 = ${random.between(0, 3)}`,
    `delete from tree where ${some}`,
    `insert into p values (${n}, ${n}, 0); insert into line values (${n}, 1, 0); insert into tag values (${n}, 1)`,
    `insert into tree values (${n + 1}, ${n}, null), (${n}, null, null)`,
    `with child as (insert into tag values (${n}, 1)) insert into p values (${n}, ${n}, 0)`,
    `with moved as (update line set p = (select max(id) from p), id = id + ${n} where p = (select min(id) from p))
     delete from p where id = (select min(id) from p)`,
  ]);
}

/** Reads a line such as `table public.p: UPDATE: old-key: id[integer]:1 new-tuple: id[integer]:0`. */
function recordOf(line: string, flat: boolean): LogRecord {
  const [, table, verb, rest] = /^table public\.(\w+): (\w+): (.*)$/.exec(line) ?? [];
  if (!table) return line.startsWith("BEGIN") ? "begin" : "commit";
  const fields = (text) =>
    Object.fromEntries(
      [...text.matchAll(/(\w+)\[integer\]:(\S+)/g)].map(([, name, value]) => [name, JSON.parse(value)]),
    );
  const [first, second] = rest.split("new-tuple:").map(fields);
  // An old row leaves its NULLs out.
  const before = (old) => (table === "tag" ? { p: null, ...old } : old);
  const name = flat ? table.replace(/_\d$/, "") : table;
  if (verb === "DELETE") return { table: name, before: before(first) };
  return verb === "INSERT"
    ? { table: name, after: first }
    : { table: name, before: before(first), after: second ?? first };
}

async function contents(database) {
  const all = {};
  for (const table of TABLES) all[table] = (await database.rows(`select * from ${table}`)).sort();
  return all;
}

/** Makes PostgreSQL run the actions, since stopping them would stop this too. */
const TRIGGERS = `create or replace function idle() returns trigger language plpgsql as 'begin return null; end';
  ${["p", "job"].map((table) => `create trigger idle after update or delete on ${table} for each row execute function idle();`).join("")}`;

async function compare(seed: number, source, target, kind: string) {
  const random = seeded(seed);
  const { tables, rows } = schemaOf(random);
  const drop = TABLES.map((table) => `drop table if exists ${table};`).join("");
  await source.query(`${drop} ${partitioned(tables)} ${rows} alter table tag replica identity full`);
  await target.query((kind === "MySQL" ? tables : partitioned(tables)) + rows + (kind === "triggers" ? TRIGGERS : ""));
  const slot = uniqueName("slot_");
  // A temporary slot goes at its session's first error, so it has a session to itself.
  const reader = source.session();
  await reader.query("select pg_create_logical_replication_slot($1, 'test_decoding', true)", [slot]);
  const story = [`seed ${seed}`, tables];
  for (const at of range(1, TRANSACTIONS)) {
    const sql = range(1, random.between(1, 2))
      .map((each) => statement(random, 100 * at + 10 * each))
      .join("; ");
    // A statement that breaks a constraint is rolled back, and logs nothing.
    await source.query(sql).then(
      () => story.push(sql),
      (error) => expect(error.code, sql).toMatch(/^23/),
    );
  }
  const log = await reader.rows(
    "select data from pg_logical_slot_get_changes($1, null, null, 'skip-empty-xacts', '1')",
    [slot],
  );
  await reader.close();
  const settings = {
    onConflict: kind === "triggers" ? "converge" : random.pick(["converge", "halt"]),
    commit: { transactionLimit: random.pick([0, 0, 1, 3]) },
  };
  const options = { stream: slot, bufferBytes: random.pick([undefined, undefined, 600]) };
  const { halt } = await applyLog(
    target,
    log.map((line) => recordOf(line, kind === "MySQL")),
    settings,
    options,
  );
  const told = [...story, JSON.stringify([settings, options, halt])].join("\n");
  if (halt && kind === "triggers") expect(halt.remedy, told).toContain("constraints");
  else expect({ halt, ...(await contents(target)) }, told).toEqual(await contents(source));
}

describe.each([
  ["PostgreSQL", "equals the source"],
  ["MySQL", "equals the source"],
  ["triggers", "equals the source or halts"],
])("a target with %s %s", (kind) => {
  const [first, last = first] = (process.env.TIDEGATE_SEEDS ?? "4-7").split("-").map(Number);
  for (let from = first; from <= last; from += SEEDS_IN_A_TEST) {
    const to = Math.min(last, from + SEEDS_IN_A_TEST - 1);
    test(`on seeds ${from} to ${to}`, async () => {
      const [source, fresh] = [await freshPostgres(), kind === "MySQL" ? freshMysql : freshPostgres];
      // Two seeds can start their files alike, and a shared target would take them for one file under two streams.
      for (const seed of range(from, to)) await compare(seed, source, await fresh(), kind);
    });
  }
});
