import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { describe, expect, test, vi } from "vitest";
import { connectTarget } from "../../../lib/engines/connect.ts";
import { connectEmbedded } from "../../../lib/engines/postgres/connection/embedded.ts";
import { lockFolder } from "../../../lib/engines/postgres/connection/folder-lock.ts";
import { Outdated, Transient, Unavailable, UsageError } from "../../../lib/model/errors.ts";
import { filler, insert, openWriter, range, startTarget, update } from "../../apply/harness.ts";
import { uniqueName } from "../../support/database.ts";
import { tempFolder } from "../../support/folder.ts";
import { cleanUpLater } from "../../support/lifetime.ts";
import { freshPostgres, privatePostgres } from "../../support/postgres.ts";
import { postgres } from "./engine.ts";

const TABLE = "create table t (id int primary key, s varchar(9) unique);";
const start = (sql, policy?) => startTarget(postgres, sql, policy);
const refusal = (promise) =>
  promise.then(
    () => expect.fail("It was not refused."),
    (error) => error,
  );

async function open(address) {
  const target = await connectTarget(address);
  cleanUpLater(target.close);
  return target;
}

describe("Tidegate's own tables", () => {
  test("runners that start together migrate once", async () => {
    const { url, rows } = await freshPostgres();
    const targets = await Promise.all(range(1, 5).map(() => open(url)));
    await Promise.all(targets.map((target) => target.claim("s")));
    expect(await rows("select version, stream from tidegate.migrations, tidegate.streams")).toEqual(["1|s", "2|s"]);
  });

  test.each(["insert into tidegate.migrations values (99)", "update tidegate.streams set token_version = 99"])(
    "what a newer release wrote is left alone: %s",
    async (sql) => {
      const { target, database, stream } = await start(TABLE);
      await database.query(sql);
      await expect(target.claim(stream)).rejects.toThrow("newer release");
    },
  );

  test("a commit that fails leaves no rows, and its halt can still be saved", async () => {
    const { begin, stage, target, stream, database, rows } = await start(TABLE);
    await database.query("alter table tidegate.streams add constraint stuck check (commit_number = 0)");
    const transaction = begin();
    await transaction.apply(stage([filler("t")]), () => false);
    const { details } = await refusal(transaction.commit());
    await target.saveHalt(stream, details);
    expect((await target.claim(stream)).halt.cause).toContain('"stuck"');
    expect(await rows("select count(*) from t")).toEqual(["0"]);
  });

  test("a user needs only the right to read and write rows", async () => {
    const role = uniqueName("writer_");
    const server = await freshPostgres(`create role ${role} login password 'pw'`);
    cleanUpLater(() => server.query(`drop role ${role}`));
    const { url, query, rows } = await freshPostgres(`${TABLE} create table closed (id int)`);
    await (await open(url)).migrate();
    await query(`grant usage on schema tidegate to ${role};
      grant select, insert, update, delete on all tables in schema tidegate to ${role};
      grant select, insert, update, delete on t to ${role}`);
    const limited = Object.assign(new URL(url), { username: role, password: "pw" }).href;
    const { apply } = await openWriter(limited, { reject: true });
    // A missing right is no fault of the change, but what came before it is committed all the same.
    const { failures } = await apply(filler("t"), filler("closed"), [insert("t", { id: 1 })]);
    expect(failures).toMatchObject([{ code: "target", line: 21, remedy: expect.stringContaining("Grant") }]);
    expect(await rows("select count(*) from t")).toEqual(["20"]);
    await expect(openWriter(limited, { constraints: "replica" })).rejects.toThrow("session_replication_role");
  });
});

describe("a table that changes", () => {
  test.each([
    "alter table t alter s type varchar(99)",
    "alter table t rename s to z",
    "alter table t add check (s <> 'x')",
    "create unique index on t (lower(s))",
    "create table child (p int references t on delete cascade)",
    "create trigger same before update on t for each row execute function suppress_redundant_updates_trigger()",
    "alter table t rename to old; create table t (like old including all)",
  ])("is read again after: %s", async (ddl) => {
    const { apply, database } = await start(TABLE, { reject: true });
    await apply([insert("t", { id: 1, s: "a" })]);
    await database.query(ddl);
    await expect(apply([insert("t", { id: 2, s: "b" })])).rejects.toThrow(Outdated);
  });
});

describe("faults", () => {
  test("a lost connection or a lock timeout is transient, and rejects nothing", async () => {
    const database = await freshPostgres(TABLE);
    await database.query(`alter database ${database.name} set lock_timeout = 1`);
    const [locked, lost] = [await openWriter(database.url, { reject: true }), await openWriter(database.url)];
    await database.query("begin; lock t");
    await expect(locked.apply(filler("t"))).rejects.toThrow(Transient);
    const [[pid]] = (await lost.target.query("select pg_backend_pid()")).rows;
    await database.query(`rollback; select pg_terminate_backend(${pid})`);
    await expect(lost.apply(filler("t"))).rejects.toThrow(Transient);
  });

  test("a wait for a lock is bounded", async () => {
    const { target } = await start(TABLE);
    expect((await target.query("show lock_timeout")).rows).toEqual([["30s"]]);
  });

  test("a halt quotes no value but the key", async () => {
    const { apply } = await start(
      `${TABLE} alter table t add n int, add c text check (c <> 'secret'), add r text; insert into t values (1, 'secret');
      create function no() returns trigger language plpgsql as $$ begin raise 'bad %', new.r; end $$;
      create trigger no before update on t for each row execute function no()`,
      { reject: true },
    );
    const inserts = ["s", "n", "c"].map((column) => [insert("t", { id: 2, [column]: "secret" })]);
    const { failures } = await apply(...inserts, [update("t", { id: 1, r: "secret" })]);
    expect(failures).toHaveLength(4);
    for (const { sensitive, ...shown } of failures) {
      expect(sensitive).toContain("secret");
      expect(inspect(shown)).not.toContain("secret");
    }
  });

  test("the database's own settings do not change how values are read", async () => {
    const { url, query, name, rows } = await freshPostgres("create table t (at timestamptz, tags text[])");
    await query(`alter database ${name} set timezone = 'Asia/Tokyo'; alter database ${name} set array_nulls = off`);
    await (await openWriter(url)).apply(range(1, 9).map(() => insert("t", { at: "1970-01-01 00:00", tags: "{NULL}" })));
    expect(await rows("select distinct extract(epoch from at)::int, tags[1] from t")).toEqual(["0|<null>"]);
  });
});

test("a script is all or nothing, and its error names the line", async () => {
  const { url, rows } = await freshPostgres();
  const target = await open(url);
  const script = `create table a (s text default ';'); /* ; /* ; */ */ -- ;
    create function f() returns text language sql as $x$ select ';' $x$;\nset search_path = '';\n`;
  await expect(target.runScript(`${script}select\n  nothing;`)).rejects.toThrow(/^line 5: /);
  await target.runScript(script);
  expect(await rows("select f()")).toEqual([";"]);
  expect((await target.readCatalog()).defaultSchema).toBe("public");
});

describe("the embedded database", () => {
  test("applies, steps down, keeps its rows, and lets in one user at a time", async () => {
    const address = { embedded: join(tempFolder(), "new") };
    const setUp = await connectTarget(address);
    await setUp.runScript(TABLE);
    await expect(connectTarget(address)).rejects.toThrow(`in use by process ${process.pid}`);
    await setUp.close();
    const { apply, target } = await openWriter(address);
    const { failures } = await apply(filler("t"), [insert("t", { id: 1, s: "far too long" })]);
    expect(failures).toMatchObject([{ line: 21, column: "s" }]);
    expect((await target.query("select count(*) from t")).rows).toEqual([["20"]]);
  });

  test("takes a batch that a server would be sent in several writes", async () => {
    const { session } = await connectEmbedded(tempFolder());
    cleanUpLater(() => session.close());
    const dividing = range(1, 400).map((n) => ({ sql: `select 1 / (300 - ${n})` }));
    const [failed, next] = await Promise.all([session.send(dividing), session.send(dividing.slice(0, 200))]);
    expect([failed.results.length, failed.error.diagnosis.state, next.results.length]).toEqual([299, "22012", 200]);
  });

  test("a dead process's lock is cleared, and a live one's is not", async () => {
    const dead = execFileSync("sh", ["-c", "echo $$"], { encoding: "utf8" }).trim();
    const folder = tempFolder({ [`${dead}.a.lock`]: "" });
    await (await lockFolder(folder))();
    expect(readdirSync(folder)).toEqual([]);
    writeFileSync(join(folder, `${process.ppid}.a.lock`), "");
    await expect(lockFolder(folder)).rejects.toThrow(Unavailable);
  });
});

test("TLS is verified, a URL is read with care, and no error shows a password", async () => {
  const folder = tempFolder();
  const options =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -out crt -keyout key";
  execFileSync("openssl", [...options.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], {
    cwd: folder,
    stdio: "ignore",
  });
  const [ca, key] = ["crt", "key"].map((name) => readFileSync(join(folder, name), "utf8"));
  const rules = "host all postgres all trust\nhostssl all app all scram-sha-256\n";
  const server = await privatePostgres({
    settings: { ssl: "on" },
    files: { "server.crt": ca, "server.key": key, "pg_hba.conf": rules },
  });
  await (await open(server.url)).query("create role app login password 'se/cret@'");
  const { port } = new URL(server.url);
  const url = (password, query, host = "127.0.0.1") => `postgresql://app:${password}@${host}:${port}/postgres?${query}`;
  const trusting = `sslmode=require&sslrootcert=${folder}/crt`;
  const address = { engine: "postgres", host: "127.0.0.1", port: Number(port), database: "postgres", user: "app" };
  const password = async () => "se/cret@";

  const warned = vi.spyOn(process, "emitWarning");
  await open(url("se%2Fcret%40", trusting));
  await open({ ...address, password, tls: { ca } });
  await open(url("se%2Fcret%40", `sslmode=verify-ca&sslrootcert=${folder}/crt`, "localhost"));
  // The server takes this user only over TLS, and its certificate is its own.
  for (const query of ["", "sslmode=allow", "sslmode=prefer", "sslmode=require"])
    await open(url("se%2Fcret%40", query));
  expect(warned).not.toHaveBeenCalled();

  const refusals = [
    [url("se%2Fcret%40", "sslmode=verify-full"), Unavailable, "sslrootcert=FILE"],
    [url("se%2Fcret%40", "sslmode=verify-ca"), Unavailable, "sslmode=require"],
    [url("se%2Fcret%40", "sslmode=maybe"), UsageError, "sslmode must be"],
    [url("se%2Fcret%40", trusting, "localhost"), Unavailable, "host name"],
    [url("se%2Fcret%40", "sslmode=disable"), Unavailable, "pg_hba"],
    [url("wrong-secret", trusting), Unavailable, "password authentication failed"],
    [{ ...address, password, tls: {} }, Unavailable, "certificate"],
    [url("secret", `sslrootcert=${folder}/none`), UsageError, "cannot be read"],
    [url("se/cret", trusting), UsageError, "percent-encoded"],
    [`postgres://127.0.0.1:${port}/secret==@127.0.0.1:${port}/postgres`, UsageError, "percent-encoded"],
    [url(`x@127.0.0.1:${port}/secret`, trusting), UsageError, "percent-encoded"],
    [url("secret", "").replace("postgresql", "oracle"), UsageError, "must start with"],
  ];
  for (const [refused, kind, words] of refusals) {
    const error = await refusal(connectTarget(refused));
    expect(error, words).toBeInstanceOf(kind);
    expect(error.message).toContain(words);
    expect(inspect(error)).not.toContain("cret");
  }
  await server.kill();
  await expect(connectTarget(server.url)).rejects.toThrow(Transient);
});

test("a server without TLS is used unless the URL requires TLS", async () => {
  const server = await privatePostgres({ files: { "pg_hba.conf": "host all postgres all trust\n" } });
  const { query } = await open(`${server.url}?sslmode=prefer&application_name=kept`);
  expect((await query("show application_name")).rows).toEqual([["kept"]]);
  await expect(connectTarget(`${server.url}?sslmode=require`)).rejects.toThrow("write sslmode=disable");
  // Trying TLS after this refusal must not hide it.
  await expect(connectTarget(server.url.replace("postgres@", "app@"))).rejects.toThrow("no pg_hba.conf entry");
});
