import { createHash } from "node:crypto";
import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import { expect, it } from "vitest";
import { Transient, Unavailable } from "../../lib/model/errors.ts";
import { FIRST_CHECKPOINT } from "../../lib/state/checkpoint.ts";
import { DynamoCheckpoints } from "../../lib/state/dynamo.ts";
import { findRestore, readStream } from "../../lib/state/stream-checkpoint.ts";
import { freshCheckpoints } from "../support/checkpoints.ts";

const at = (epoch, commit, more = {}) => ({ ...FIRST_CHECKPOINT, token: { epoch, commit }, ...more });

function lanes(count) {
  const hash = (seed) => createHash("sha256").update(seed).digest("hex").slice(0, 12);
  const lane = (n) => {
    const file = `shop/table_${n}/20260301-${String(Number.parseInt(hash(`t${n}`), 16)).slice(0, 9)}.csv`;
    return [`shop/table_${n}/*`, { file, line: n, recent: `2:${hash(`r${n}`)}`, older: `${n}:${hash(`o${n}`)}` }];
  };
  return Object.fromEntries(Array.from({ length: count }, (_, n) => lane(n)));
}

it("never moves the token back, and takes the same write twice", async () => {
  const { checkpoints } = await freshCheckpoints();
  expect(await checkpoints.read("s")).toEqual({ checkpoint: undefined, paused: undefined, runRequests: 0 });
  const steps = [
    [at(0, 5), at(0, 5)],
    [at(0, 5, { attempts: 1 }), at(0, 5, { attempts: 1 })],
    [at(0, 4), at(0, 5, { attempts: 1 })],
    [at(1, 2), at(1, 2)],
    [at(0, 9), at(1, 2)],
  ];
  for (const [written, stored] of steps) {
    await checkpoints.save("s", written, false);
    expect((await checkpoints.read("s")).checkpoint).toEqual(stored);
  }
});

it("saves only over the checkpoint that was read, if told which", async () => {
  const { checkpoints } = await freshCheckpoints();
  const saved = [];
  for (const [commit, saves] of [
    [1, 0],
    [2, 0],
    [3, 1],
  ])
    saved.push(await checkpoints.save("s", at(0, commit), false, saves));
  expect([saved, await checkpoints.read("s")]).toMatchObject([[true, false, true], { checkpoint: at(0, 3), saves: 2 }]);
});

it("keeps what an operator set while a run was saving", async () => {
  const { checkpoints } = await freshCheckpoints();
  await checkpoints.setPaused("s", true);
  await checkpoints.requestRun("s");
  await checkpoints.save("s", at(0, 1), false);
  expect(await checkpoints.read("s")).toMatchObject({ paused: true, runRequests: 2 });
});

it.each([5000, 20_000])("holds %i lanes, and writes about a kilobyte when one changes", async (count) => {
  const { checkpoints, dynamodb, table } = await freshCheckpoints();
  const { "shop/table_1/*": _gone, ...rest } = lanes(count);
  await checkpoints.save("s", at(0, 1, { lanes: lanes(count) }), false);
  const later = at(0, 2, { lanes: { ...rest, "shop/table_7/*": { file: "new.csv" } } });
  const sent = [];
  const measure = (next) => (call) => sent.push(call.request.body.length) && next(call);
  dynamodb.middlewareStack.add(measure, { step: "finalizeRequest" });
  await new DynamoCheckpoints(dynamodb, table).read("s");
  sent.length = 0;
  await checkpoints.save("s", later, false);
  await checkpoints.read("s");
  expect([sent.length, sent[0] < 1500]).toEqual([2, true]);
  expect((await new DynamoCheckpoints(dynamodb, table).read("s")).checkpoint).toEqual(later);
});

it("owes an audit when a stale runner has overwritten the snapshot of its lanes", async () => {
  const { checkpoints, dynamodb, table } = await freshCheckpoints();
  await checkpoints.save("s", at(0, 2, { lanes: lanes(500) }), false);
  await new DynamoCheckpoints(dynamodb, table).save("s", at(0, 1, { lanes: lanes(400) }), false);
  const { checkpoint } = await new DynamoCheckpoints(dynamodb, table).read("s");
  expect(checkpoint).toEqual(at(0, 2, { dueMs: 0, auditOwed: true }));
});

it("merges the current partitions, and keeps the fences of earlier ones", async () => {
  const { checkpoints } = await freshCheckpoints();
  const of = (partition, commit, more) => ({ ...FIRST_CHECKPOINT, token: { epoch: 0, commit, partition }, ...more });
  const halt = { code: "bad-value", lane: "b", cause: "c", remedy: "r" };
  await checkpoints.save("s", at(0, 9, { lanes: { a: { file: "old" } } }), false);
  await checkpoints.save("s", of("1", 2, { lanes: { a: { file: "1" }, b: { foreign: true } } }), false);
  await checkpoints.save("s", of("2", 3, { lanes: { a: { foreign: true }, b: { halt } }, halt }), false);
  await checkpoints.save("s", of("3", 4, { backlogFiles: 5 }), false);
  await checkpoints.setParallel("s", 2, false);

  const { checkpoint, halts, fences } = await readStream(checkpoints, "s");
  expect(checkpoint).toMatchObject({ token: { commit: 5 }, halt, backlogFiles: 0 });
  expect([checkpoint.lanes, halts]).toEqual([{ a: { file: "1" }, b: { halt } }, [halt]]);
  const target = (commit) => ({
    token: { epoch: 0, commit: 9 },
    partitions: [2, 3, commit].map((each, index) => ({ name: `${index + 1}`, commit: each })),
  });
  expect(findRestore(fences, target(4))).toBeUndefined();
  expect(findRestore(fences, target(3))).toMatchObject({ target: { commit: 3 }, checkpoint: { commit: 4 } });
});

it("neither reads nor overwrites a newer format", async () => {
  const { checkpoints, dynamodb, table } = await freshCheckpoints();
  await dynamodb.send(new PutItemCommand({ TableName: table, Item: { stream: { S: "s" }, version: { N: "2" } } }));
  await expect(checkpoints.save("s", at(0, 1), false)).rejects.toThrow(/format 2/);
  await expect(checkpoints.requestRun("s")).rejects.toThrow(/format 2/);
  await expect(checkpoints.read("s")).rejects.toThrow(Unavailable);
});

it("tells throttling from a missing table", async () => {
  const { dynamodb, table } = await freshCheckpoints();
  await expect(new DynamoCheckpoints(dynamodb, "no-such-table").read("s")).rejects.toThrow(Unavailable);
  const throttled = { name: "ProvisionedThroughputExceededException", $metadata: { httpStatusCode: 400 } };
  dynamodb.middlewareStack.add(() => () => Promise.reject(Object.assign(new Error("Slow down"), throttled)));
  await expect(new DynamoCheckpoints(dynamodb, table).save("s", at(0, 1), false)).rejects.toThrow(Transient);
});
