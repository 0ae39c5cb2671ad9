import { describe, expect, it } from "vitest";
import { connectTarget } from "../../lib/engines/connect.ts";
import { setLaneFacts } from "../../lib/state/lane-facts.ts";
import { readStream } from "../../lib/state/stream-checkpoint.ts";
import { MemoryInbox } from "../support/memory-inbox.ts";
import { freshPostgres } from "../support/postgres.ts";
import { deployed, insert, lines, MINUTE, row, tables } from "./support.ts";

const name = (table, n) => `t${table}/000${n}.jsonl`;

/** Four tables, each with a lane that has had one file. */
async function started(config, schema = "") {
  const inbox = new MemoryInbox();
  const stream = await deployed(config, inbox, tables(4) + schema);
  const put = (table, n, content = row(n, `t${table}`)) => inbox.put(name(table, n), content).name;

  /** Wakes each partition in turn. */
  async function wakeAll(overrides = {}) {
    const { parallel = 1 } = stream.config;
    const outcomes = [];
    for (let number = 1; number <= parallel; number++)
      outcomes.push(await stream.tick({ partition: parallel > 1 ? `${number}` : undefined, ...overrides }));
    return outcomes;
  }
  async function settle(overrides = {}) {
    for (let round = 0; round < 4; round++) if (!/connected/.test(`${await wakeAll(overrides)}`)) return;
    expect.fail("the partitions keep waking the database");
  }
  const lanesOf = async (partition) => {
    const { lanes } = (await stream.checkpoints.read("s", partition)).checkpoint;
    return Object.keys(lanes).filter((lane) => !lanes[lane].foreign);
  };

  for (const table of [0, 1, 2, 3]) put(table, 1);
  await settle();
  return { stream, inbox, put, wakeAll, settle, lanesOf };
}

describe("partitions", () => {
  it("each run their own lanes, and spend no request on another's file", async () => {
    const { stream, inbox, put, wakeAll, lanesOf } = await started({ parallel: 2 });
    expect([await lanesOf("1"), await lanesOf("2")]).toEqual([
      ["t0/*", "t2/*"],
      ["t1/*", "t3/*"],
    ]);
    inbox.requests = 0;
    expect(await wakeAll({ hints: [put(1, 2)] })).toEqual(["idle", "caught-up, connected"]);
    expect([inbox.requests, await stream.ids("t1")]).toEqual([1, ["1", "2"]]);
    expect((await stream.checkpoint()).lanes["t1/*"].file).toBe(name(1, 2));

    put(3, 2);
    stream.clock.ms += 61 * MINUTE;
    expect(await wakeAll()).toEqual(["idle", "caught-up, connected"]);
    expect(await stream.ids("t3")).toEqual(["1", "2"]);
  });

  it("can change in number, from one and back to one, with no event for the files that wait", async () => {
    const { stream, put, settle } = await started({});
    for (const [index, parallel] of [3, 2, 1, 3].entries()) {
      for (const table of [0, 1, 2, 3]) put(table, index + 2);
      stream.config = { parallel, onConflict: "halt" };
      await settle();
      const { checkpoint, halts } = await readStream(stream.checkpoints, "s");
      expect([halts, Object.values(checkpoint.lanes).map(({ file }) => file.slice(3))]).toEqual([
        [],
        Array(4).fill(`000${index + 2}.jsonl`),
      ]);
    }
    expect(await stream.ids("t2")).toEqual(["1", "2", "3", "4", "5"]);
  });

  it("tell the owner of a new lane whose event it never heard", async () => {
    const { stream, put, wakeAll } = await started(
      { parallel: 2 },
      "create table t4 (like t0); create table t5 (like t0)",
    );
    put(5, 1);
    await stream.tick({ partition: "1", hints: [put(4, 1)] });
    await wakeAll();
    expect([await stream.ids("t4"), await stream.ids("t5")]).toEqual([["1"], ["1"]]);
  });

  it("take up a lane that a new foreign key moves, though they had dropped its event", async () => {
    const { stream, put, wakeAll, lanesOf } = await started({ parallel: 2 });
    expect(await stream.tick({ partition: "1", hints: [put(1, 2)] })).toBe("idle");
    await stream.db.query("alter table t2 add foreign key (id) references t1");
    put(2, 2);
    await stream.tick({ partition: "1", hints: [put(0, 2)] });
    await wakeAll({ hints: [name(1, 2)] });
    expect([await stream.ids("t1"), await lanesOf("2")]).toEqual([["1", "2"], ["t3/*"]]);
  });

  it.each([
    [2, 2],
    [1, 2],
    [2, 1],
  ])("notice a restored target when %i become %i", async (before, parallel) => {
    const { stream, put, wakeAll } = await started({ parallel: before });
    stream.db = await freshPostgres(tables(4));
    stream.config = { parallel };
    const hints = [put(0, 2), put(1, 2)];
    expect(await wakeAll({ hints })).toEqual(Array(parallel).fill("halted, connected"));
    stream.clock.ms += 6 * MINUTE;
    expect(await wakeAll()).toEqual(Array(parallel).fill("halted, connected"));
    expect([stream.result.halt.code, await stream.ids("t0")]).toEqual(["target-behind", []]);
  });

  it("all pause, count how long files have waited, and all resume", async () => {
    const { stream, put, wakeAll } = await started({ parallel: 2 });
    await stream.checkpoints.setPaused("s", true);
    expect(await wakeAll({ hints: [put(1, 2)] })).toEqual(["paused", "paused"]);
    stream.clock.ms += 6 * MINUTE;
    await wakeAll();
    expect(stream.result).toMatchObject({ lagMs: 6 * MINUTE, stalledMs: 6 * MINUTE });
    await stream.checkpoints.setPaused("s", false);
    await wakeAll();
    expect([await stream.ids("t1"), stream.result.stalledMs]).toEqual([["1", "2"], 0]);
  });
});

describe("a halted lane", () => {
  const unknownColumn = lines(insert(2, { table: "t0", after: { id: 2, w: 1 } }));

  it("is no longer its partition's halt once another has taken it in the same run", async () => {
    const { stream, put, lanesOf } = await started({ parallel: 2, haltScope: "lane" });
    const hints = [put(0, 2, unknownColumn)];
    let isMoved = false;
    const connect = async () => {
      const target = await connectTarget(stream.db.url);
      const claim = async (...given) => {
        if (!isMoved && stream.events.some(({ event }) => event === "format")) {
          await target.reassign("s", () => ({ facts: setLaneFacts("owner", [["t0/*", "2"]]), fences: ["1", "2"] }));
          isMoved = true;
        }
        return target.claim(...given);
      };
      return { ...target, claim };
    };
    await stream.tick({ partition: "1", hints, connect });
    expect([await lanesOf("1"), stream.result.halt]).toEqual([["t2/*"], undefined]);
    expect(await stream.tick({ partition: "2" })).toBe("halted, connected");
  });

  it("holds back only its child table, and is tried again after ever longer", async () => {
    const config = { haltScope: "lane" };
    const { stream, inbox, put } = await started(config, "alter table t1 add foreign key (id) references t0");
    const reads = [];
    const read = inbox.read.bind(inbox);
    inbox.read = (file) => reads.push(file.name) && read(file);
    expect(await stream.tick({ hints: [put(0, 2, unknownColumn)] })).toBe("halted, connected");

    reads.length = 0;
    for (const table of [0, 1, 2]) await stream.tick({ hints: [put(table, 3)] });
    expect([reads, stream.result.halted]).toEqual([[name(2, 3)], true]);
    expect(await stream.checkpoint()).toMatchObject({
      backlogFiles: 3,
      lanes: { "t0/*": { halt: { code: "unknown-column" } }, "t1/*": { waits: [{ reason: "other-lane" }] } },
    });
    expect(await stream.db.rows("select name from tidegate.facts where name like 'lane-halt:%'")).toHaveLength(1);

    stream.clock.ms += 6 * MINUTE;
    expect(await stream.tick()).toBe("halted, connected");
    await stream.db.query("alter table t0 add w int");
    stream.clock.ms += 6 * MINUTE;
    expect(await stream.tick()).toBe("halted");
    stream.clock.ms += 6 * MINUTE;
    expect([await stream.tick(), await stream.tick()]).toEqual(["caught-up, connected", "idle"]);
    expect(await stream.ids("t1")).toEqual(["1", "3"]);
  });

  it("goes on as soon as its file is corrected", async () => {
    const { stream, put } = await started({ haltScope: "lane" });
    await stream.tick({ hints: [put(0, 2, unknownColumn)] });
    expect(await stream.tick({ hints: [put(0, 2)] })).toBe("caught-up, connected");
  });

  it("can be one that no invocation finishes", async () => {
    const { stream, inbox, put } = await started({ haltScope: "lane" });
    const read = inbox.read.bind(inbox);
    inbox.read = (file) => {
      if (file.name === name(0, 2)) stream.clock.ms += 15 * MINUTE;
      return read(file);
    };
    await stream.tick({ hints: [put(0, 2), put(1, 3)] });
    for (let tick = 0; tick < 3; tick++) await stream.tick();
    expect(stream.result.halt).toMatchObject({ code: "no-progress", lane: "t0/*" });
    expect(await stream.ids("t1")).toEqual(["1", "3"]);
  });
});

describe("a lost event", () => {
  it("never lets a child table get ahead of its parent, even one that has had no file yet", async () => {
    const schema = `create table t4 (id int primary key, v text); insert into t4 values (1);
      alter table t1 add foreign key (id) references t0; alter table t3 add foreign key (id) references t4`;
    const { stream, put } = await started({}, schema);
    put(0, 2);
    expect(await stream.tick({ hints: [put(1, 2)] })).toBe("caught-up, connected");
    put(4, 2, row(3, "t4"));
    expect(await stream.tick({ hints: [put(3, 3)] })).toBe("caught-up, connected");
  });

  it("never reorders two lanes that feed one table", async () => {
    const { stream, inbox } = await started({});
    const set = (file, v) => inbox.put(file, lines({ op: "upsert", table: "t0", after: { id: 1, v } })).name;
    await stream.tick({ hints: [set("a/0001.jsonl", "1"), set("b/0001.jsonl", "1")] });
    set("a/0002.jsonl", "2");
    await stream.tick({ hints: [set("b/0003.jsonl", "3")] });
    stream.clock.ms += 61 * MINUTE;
    expect([await stream.tick(), await stream.db.rows("select v from t0")]).toEqual(["idle", ["3"]]);
  });

  it("never lets a table's changes get ahead of a part of its load", async () => {
    const { stream, inbox } = await started({});
    await stream.db.query("create table u (like t0 including all)");
    await stream.tick({ hints: [inbox.put("public/u/p1/LOAD00000001.csv", "1,old\n").name] });
    inbox.put("public/u/p2/LOAD00000001.csv", "2,old\n");
    const hints = [inbox.put("public/u/20260301-000000001.csv", "U,2,new\n").name];
    expect(await stream.tick({ hints })).toBe("caught-up, connected");
    expect(await stream.db.rows("table u order by id")).toEqual(["1|old", "2|new"]);
  });
});

it("drops the events that an audit has overtaken, with no request and no connection", async () => {
  const { stream, inbox } = await started({});
  inbox.requests = 0;
  expect(await stream.tick({ hints: [name(0, 0)], hintedMs: stream.clock.ms - MINUTE })).toBe("idle");
  expect(inbox.requests).toBe(0);
});
