import { DeleteItemCommand } from "@aws-sdk/client-dynamodb";
import { describe, expect, it } from "vitest";
import { connectTarget } from "../../lib/engines/connect.ts";
import { Transient } from "../../lib/model/errors.ts";
import { MemoryInbox } from "../support/memory-inbox.ts";
import { freshPostgres } from "../support/postgres.ts";
import { deployed, insert, lines, MINUTE, row, SCHEMA, tables } from "./support.ts";

describe("the database sleeps", () => {
  it("until a file lands, and again afterwards, through repeated events, audits and deployments", async () => {
    const stream = await deployed();
    expect(await stream.tick()).toBe("idle");
    for (const id of [1, 2, 3]) expect(await stream.drop(`000${id} a+é.jsonl`, row(id))).toBe("caught-up, connected");
    expect(await stream.ids()).toEqual(["1", "2", "3"]);
    expect(await stream.checkpoint()).toMatchObject({
      token: { commit: 3 },
      lanes: { "*": { file: "0003 a+é.jsonl" } },
    });
    expect(await stream.tick({ hints: ["in/0003+a%2B%C3%A9.jsonl"] })).toBe("idle");
    stream.clock.ms += 61 * MINUTE;
    expect(await stream.tick()).toBe("idle");
    expect((await stream.checkpoint()).auditedMs).toBe(stream.clock.ms);
    expect(await stream.tick({ deployment: "2" })).toBe("idle");
  });

  it("at a gap, however many files queue behind it", async () => {
    const stream = await deployed({ order: "sequence" });
    await stream.drop("0001.jsonl", row(1));
    expect(await stream.drop("0003.jsonl", row(3))).toBe("waiting");
    stream.clock.ms += 10 * MINUTE;
    expect(await stream.drop("0004.jsonl", row(4))).toBe("waiting");
    expect(stream.result).toMatchObject({ waitedMs: 10 * MINUTE, backlogFiles: 2 });
    expect(await stream.drop("0002.jsonl", row(2))).toBe("caught-up, connected");
    expect(await stream.ids()).toEqual(["1", "2", "3", "4"]);
    expect(stream.result).toMatchObject({ waitedMs: 0, backlogFiles: 0 });
  });

  it("while a transaction waits for its commit record", async () => {
    const stream = await deployed();
    const tx = "7";
    expect(await stream.drop("0001.jsonl", lines({ op: "begin", tx }, insert(1, { tx })))).toBe("waiting, connected");
    expect(await stream.tick()).toBe("waiting");
    expect(stream.events[0]).toMatchObject({ event: "waiting", reason: "commit-record" });
    expect(await stream.drop("0002.jsonl", lines({ op: "commit", tx }))).toBe("caught-up, connected");
    expect(await stream.ids()).toEqual(["1"]);
  });

  it("until holdSeconds have passed", async () => {
    const stream = await deployed({ format: { type: "auto", holdSeconds: 120 } });
    expect(await stream.drop("0001.jsonl", lines(insert(1, { tx: "7" })))).toBe("waiting, connected");
    expect(await stream.tick()).toBe("waiting");
    stream.clock.ms += 3 * MINUTE;
    expect(await stream.tick()).toBe("caught-up, connected");
    expect(await stream.ids()).toEqual(["1"]);
  });

  it("while the stream is paused, which the setting does only at first", async () => {
    const stream = await deployed({ paused: true });
    expect(await stream.drop("0001.jsonl", row(1))).toBe("paused");
    await stream.checkpoints.setPaused("s", false);
    expect(await stream.tick()).toBe("caught-up, connected");
    expect(await stream.tick()).toBe("idle");
  });

  it("beside a year of files before startAt, which a tick does not list again", async () => {
    const inbox = new MemoryInbox();
    for (let n = 0; n < 5000; n++) inbox.put(`t/20250101-${String(n).padStart(9, "0")}.csv`);
    const stream = await deployed({ startAt: "20260301" }, inbox);
    expect(await stream.tick()).toBe("idle");
    inbox.requests = 0;
    expect([await stream.tick(), inbox.requests]).toEqual(["idle", 1]);
  });
});

describe("a halted stream", () => {
  it("repeats its halt asleep, and tries again on a deployment, a request, and after ever longer", async () => {
    const stream = await deployed();
    expect(await stream.drop("0001.jsonl", lines(insert(1, { after: { id: 1, w: 2 } })))).toBe("halted, connected");
    expect(await stream.tick()).toBe("halted");
    expect(stream.events[0]).toMatchObject({ event: "halt", code: "unknown-column", file: "0001.jsonl" });
    stream.clock.ms += 6 * MINUTE;
    expect(await stream.tick()).toBe("halted, connected");
    stream.clock.ms += 6 * MINUTE;
    expect(await stream.tick()).toBe("halted");
    expect(stream.result.lagMs).toBeGreaterThan(11 * MINUTE);
    expect(await stream.tick({ deployment: "2" })).toBe("halted, connected");
    await stream.db.query("alter table t add w int");
    await stream.checkpoints.requestRun("s");
    expect(await stream.tick({ deployment: "2" })).toBe("caught-up, connected");
    expect(await stream.tick({ deployment: "2" })).toBe("idle");
  });

  it("goes on by itself once a schema change has been made in the target", async () => {
    const stream = await deployed();
    const sql = "alter table t rename column v to w";
    await stream.drop(
      "0001.json",
      lines({ data: null, database: "shop", table: "t", isDdl: true, type: "ALTER", sql }),
    );
    expect(stream.result.halt.code).toBe("ddl");
    await stream.db.query(sql);
    stream.clock.ms += 6 * MINUTE;
    expect(await stream.tick()).toBe("caught-up, connected");
  });

  it("never retries a broken file by itself, and resumes once it is mended, even with no event", async () => {
    const stream = await deployed();
    expect(await stream.drop("0001.jsonl", `${row(1)}{"op":`)).toBe("halted, connected");
    stream.clock.ms += 600 * MINUTE;
    expect(await stream.tick()).toBe("halted");
    await stream.put("0001.jsonl", row(1) + row(2));
    expect(await stream.tick()).toBe("caught-up, connected");
    expect(await stream.ids()).toEqual(["1", "2"]);
  });
});

describe("a late file", () => {
  it("is caught by its event, and not forgotten when the next file comes", async () => {
    const stream = await deployed();
    await stream.drop("0002.jsonl", row(2));
    expect(await stream.drop("0001.jsonl", row(1))).toBe("halted, connected");
    expect(await stream.drop("0003.jsonl", row(3))).toBe("halted, connected");
    expect(stream.result.halt).toMatchObject({ code: "late-file", file: "0001.jsonl" });
    await stream.remove("0001.jsonl");
    stream.clock.ms += 61 * MINUTE;
    expect(await stream.tick()).toBe("caught-up, connected");
    expect(await stream.ids()).toEqual(["2", "3"]);
  });

  it("whose event was lost is caught by the hourly audit", async () => {
    const stream = await deployed({ onLateFile: "apply" });
    await stream.drop("0002.jsonl", row(2));
    await stream.put("0001.jsonl", row(1));
    expect(await stream.tick()).toBe("idle");
    stream.clock.ms += 61 * MINUTE;
    expect(await stream.tick()).toBe("caught-up, connected");
    expect(await stream.ids()).toEqual(["1", "2"]);
    stream.clock.ms += 61 * MINUTE;
    expect(await stream.tick()).toBe("idle");
  });
});

it.each([
  ["replaced", (stream) => stream.put("0001.jsonl", row(7)), ["2", "7"]],
  ["removed", (stream) => stream.remove("0001.jsonl"), ["2"]],
])("lists again when a file is %s between its listing and its reading", async (_what, interfere, ids) => {
  const stream = await deployed({ settleSeconds: 0 });
  await stream.put("0001.jsonl", row(1));
  await stream.put("0002.jsonl", row(2));
  stream.inbox.read = async function* (file) {
    delete stream.inbox.read;
    await interfere(stream);
    yield* stream.inbox.read(file);
  };
  expect([await stream.tick(), await stream.ids()]).toEqual(["caught-up, connected", ids]);
  expect(stream.events).toContainEqual(expect.objectContaining({ event: "retry" }));
});

it("makes no more requests with 100,000 applied files in 200 lanes than with 1,000", async () => {
  const name = (lane, n) => `t${lane}/20260301-${String(n).padStart(9, "0")}.jsonl`;

  async function requests(filesInLane) {
    const inbox = new MemoryInbox();
    const lanes = Array.from({ length: 200 }, (_, lane) => lane);
    const stream = await deployed({}, inbox, tables(200));
    for (const lane of lanes) inbox.put(name(lane, filesInLane - 1), row(lane, `t${lane}`));
    await stream.tick();
    // The earlier files go straight into the ledger, and an audit then takes them in.
    const earlier = lanes.flatMap((lane) =>
      Array.from({ length: filesInLane - 1 }, (_, n) => inbox.put(name(lane, n))),
    );
    await stream.db.query(
      `insert into tidegate.ledger (stream, file, version, lane, end_offset, checksum, outcome, epoch, commit_number)
       select 's', *, '', 1, '', 'applied', 0, 1 from unnest($1::text[], $2::text[])`,
      [earlier.map((file) => file.name), earlier.map((file) => file.version)],
    );
    stream.clock.ms += 61 * MINUTE;
    expect(await stream.tick()).toBe("caught-up, connected");
    expect(await stream.db.rows("select count(*) from tidegate.ledger")).toEqual([`${200 * filesInLane}`]);

    let calls = {};
    const counting = (object) =>
      new Proxy(object, {
        get(_, key) {
          if (typeof object[key] !== "function") return object[key];
          return (...args) => {
            calls[key] = (calls[key] ?? 0) + 1;
            if (key === "readLedger") calls.ledgerEntries = args[1]?.length ?? Number.POSITIVE_INFINITY;
            return object[key](...args);
          };
        },
      });
    async function count(hints) {
      calls = {};
      const connect = async () => counting(await connectTarget(stream.db.url));
      await stream.tick({ hints, connect, inbox: counting(inbox), checkpoints: counting(stream.checkpoints) });
      return { ...calls, rows: stream.result.summary.rows };
    }
    const idle = await count([]);
    return { idle, oneFile: await count([inbox.put(name(7, filesInLane), row(-1, "t7")).name]) };
  }

  const few = await requests(5);
  expect(few).toMatchObject({ idle: { list: 1, read: 1, rows: 0 }, oneFile: { list: 1, rows: 1 } });
  expect(await requests(500)).toEqual(few);
});

it("warns when a lane's newest file vanishes", async () => {
  const stream = await deployed();
  await stream.drop("0001.jsonl", row(1));
  await stream.remove("0001.jsonl");
  await stream.tick();
  expect(stream.events).toContainEqual(expect.objectContaining({ code: "newest-file-gone" }));
  expect(await stream.tick()).toBe("idle");
});

describe("the checkpoint", () => {
  it("is rebuilt from the target when it is deleted", async () => {
    const stream = await deployed({ onConflict: "halt" });
    await stream.drop("0001.jsonl", row(1));
    await stream.dynamodb.send(new DeleteItemCommand({ TableName: stream.table, Key: { stream: { S: "s" } } }));
    expect(await stream.tick()).toBe("caught-up, connected");
    expect([(await stream.checkpoint()).token.commit, await stream.tick()]).toEqual([1, "idle"]);
  });

  it("reveals a target that was restored to an earlier time", async () => {
    const stream = await deployed();
    await stream.drop("0001.jsonl", row(1));
    stream.db = await freshPostgres(SCHEMA);
    expect(await stream.drop("0002.jsonl", row(2))).toBe("halted, connected");
    expect(await stream.checkpoint()).toMatchObject({ token: { commit: 1 }, halt: { code: "target-behind" } });
    expect([await stream.tick(), await stream.db.rows("table t")]).toEqual(["halted", []]);
  });

  it("does not lose a new lane when a runner that overlapped saves over it", async () => {
    const stream = await deployed({}, new MemoryInbox(), tables(2));
    await stream.drop("t0/0001.jsonl", row(1, "t0"));
    const { checkpoints } = stream;
    const stale = await checkpoints.read("s");
    expect(await stream.drop("t1/0001.jsonl", "{")).toBe("halted, connected");
    await stream.put("t1/0001.jsonl", row(1, "t1"));

    const frozen = {
      read: async () => stale,
      save: checkpoints.save.bind(checkpoints),
      requestRun: () => checkpoints.requestRun("s"),
    };
    await stream.drop("t0/0002.jsonl", row(2, "t0"), { checkpoints: frozen });
    expect([await stream.tick(), await stream.ids("t1")]).toEqual(["caught-up, connected", ["1"]]);
    expect(await stream.tick()).toBe("idle");
  });

  it("is written at most once a second during a run, and before returning", async () => {
    const stream = await deployed({ commit: { rowLimit: 1 } });
    await stream.put("0001.jsonl", lines(...[1, 2, 3, 4, 5].map((id) => insert(id))));
    const saved = [];
    const checkpoints = {
      read: (name) => stream.checkpoints.read(name),
      save: async (_, { token }) => saved.push(token.commit) > 0,
    };
    const report = (event) => {
      stream.events.push(event);
      if (event.event === "commit") stream.clock.ms += 600;
    };
    await stream.tick({ checkpoints, report });
    expect(saved).toEqual([0, 2, 4, 5]);
  });
});

describe("near the deadline", () => {
  /** Makes each read of a file take this long. */
  function slowly(stream, ms) {
    const read = stream.inbox.read.bind(stream.inbox);
    stream.inbox.read = (file) => {
      stream.clock.ms += ms;
      return read(file);
    };
  }

  it("a backlog drains over several wake-ups", async () => {
    const stream = await deployed({ commit: { rowLimit: 1 } });
    const ids = Array.from({ length: 12 }, (_, id) => String(id));
    await stream.put("0001.jsonl", ids.map(row).join(""));
    const report = (event) => {
      stream.events.push(event);
      if (event.event === "commit") stream.clock.ms += 4.7 * MINUTE;
    };
    const outcomes = [];
    while (outcomes.at(-1) !== "idle" && outcomes.length < 9) outcomes.push(await stream.tick({ report }));
    expect([outcomes[0], outcomes.at(-1)]).toEqual(["deadline, connected", "idle"]);
    expect(await stream.ids()).toEqual(ids);
  });

  it("a file that takes a whole invocation to resume halts", async () => {
    const stream = await deployed();
    await stream.put("0001.jsonl", row(1));
    slowly(stream, 15 * MINUTE);
    const outcomes = [await stream.tick(), await stream.tick(), await stream.tick()];
    expect(outcomes).toEqual(["deadline, connected", "deadline, connected", "halted, connected"]);
    expect(stream.result.halt).toMatchObject({ code: "no-progress", file: "0001.jsonl" });
  });

  it("a transaction that no invocation can finish halts", async () => {
    const stream = await deployed();
    await stream.put("0001.jsonl", lines({ op: "begin", tx: "7" }, insert(1, { tx: "7" })));
    await stream.put("0002.jsonl", lines({ op: "commit", tx: "7" }));
    slowly(stream, 15 * MINUTE);
    expect([await stream.tick(), await stream.tick()]).toEqual(["deadline, connected", "halted, connected"]);
    expect(stream.result.halt).toMatchObject({ code: "no-progress", file: "0001.jsonl", line: 2 });
    expect(await stream.tick()).toBe("halted");

    for (const id of [3, 4]) expect(await stream.drop(`000${id}.jsonl`, row(id))).toBe("halted");
    stream.clock.ms += 6 * MINUTE;
    expect(await stream.tick({ takeOverCommand: "tidegate apply --stack A" })).toBe("halted, connected");
    expect(stream.result.halt.remedy).toContain("`tidegate apply --stack A`");
    stream.clock.ms += 6 * MINUTE;
    expect(await stream.drop("0005.jsonl", row(5))).toBe("halted");
    delete stream.inbox.read;
    stream.clock.ms += 6 * MINUTE;
    expect(await stream.tick()).toBe("caught-up, connected");
    expect(await stream.ids()).toEqual(["1", "3", "4", "5"]);
  });
});

describe("a function that keeps dying", () => {
  it("halts at the file, and tries once more after a deployment", async () => {
    const stream = await deployed();
    await stream.put("0001.jsonl", row(1));
    stream.inbox.read = () => {
      throw new RangeError("out of memory");
    };
    for (let attempt = 0; attempt < 3; attempt++) await expect(stream.tick()).rejects.toThrow(RangeError);
    expect([await stream.tick(), await stream.tick()]).toEqual(["halted, connected", "halted"]);
    expect(stream.result.halt).toMatchObject({ code: "no-progress", file: "0001.jsonl" });
    delete stream.inbox.read;
    expect(await stream.tick({ deployment: "2" })).toBe("caught-up, connected");
  });

  it("is not one that cannot reach the database", async () => {
    const stream = await deployed();
    await stream.put("0001.jsonl", row(1));
    const connect = () => Promise.reject(new Transient("no route"));
    for (let attempt = 1; attempt <= 4; attempt++) {
      expect(await stream.tick({ connect })).toBe("failed");
      // It keeps trying until a minute before its deadline.
      expect(stream.result.stalledMs).toBeGreaterThanOrEqual(attempt * 14 * MINUTE);
    }
    expect(await stream.checkpoint()).toMatchObject({ failure: { message: "no route" } });
    expect(await stream.tick()).toBe("caught-up, connected");
    expect([(await stream.checkpoint()).failure, stream.result.stalledMs]).toEqual([undefined, 0]);
  });
});
