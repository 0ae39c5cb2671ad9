import { expect, test } from "vitest";
import { splittingKnob } from "../../lib/config/implied.ts";
import { seedsWith, simulate } from "./simulate.ts";

const seeds = (count) => Array.from({ length: count }, (_, index) => index + 1);

const EITHER_SIDE_OF_A_CALL = [
  "crash",
  "freeze",
  "unanswered COMMIT",
  "failover to a read-only node",
  "deadlock",
  "lost connection",
  "S3 error",
  "body cut short",
  "DynamoDB fault",
];
const OTHERS = [
  "event lost",
  "event doubled",
  "two runners",
  "fenced",
  "deadline",
  "killed at the deadline",
  "parallel changed",
  "lane halted",
  "transaction split",
  "load refused",
  "batch refused",
];

test("the promises hold under every fault, and the stream catches up once the faults stop", async () => {
  const struck = new Set();
  for (const seed of seeds(400)) for (const fault of (await simulate(seed)).faults.keys()) struck.add(fault);
  const all = [...EITHER_SIDE_OF_A_CALL.flatMap((fault) => [`${fault} before`, `${fault} after`]), ...OTHERS];
  expect([...struck].sort()).toEqual(all.sort());
});

test("a new lane does not wait for the audit when the run that heard of it is fenced", async () => {
  expect([...(await simulate(27_953)).faults.keys()]).toEqual(expect.arrayContaining(["freeze before", "fenced"]));
});

test("a seed replays", async () => {
  for (const seed of seeds(8)) expect((await simulate(seed)).trace).toEqual((await simulate(seed)).trace);
});

const any = () => true;
const hasPartitions = ({ changesParallel }) => changesParallel;
/** Two lanes start apart, and one comes upon the other's table only after its first file. */
const tiesLate = ({ changesParallel, scenario: { lanes } }) => {
  const shared = lanes.flatMap(({ changes, files }) => {
    const first = changes.find(({ table }) => /^log_[ab]$/.test(table));
    return first ? [first.file !== files[0].name] : [];
  });
  return changesParallel && shared.length > 1 && shared.includes(true);
};
const haltsOneLane = ({ lanesStandApart, scenario: { lanes, settings } }) =>
  lanesStandApart &&
  settings.onError === "halt" &&
  lanes.length > 1 &&
  lanes[0].changes.some(({ mark }) => mark === "bad");
const splitsOnlyLate = ({ scenario: { settings } }) =>
  settings.onLongTransaction === "split" && splittingKnob(settings.commit) === undefined;
const hasLoad = ({ scenario: { lanes } }) => lanes.some(({ changes }) => changes[0].op === "upsert");
const hasLateBadRow = (traits) =>
  !hasLoad(traits) && traits.scenario.lanes.some(({ changes }) => changes.findIndex(({ mark }) => mark === "bad") > 15);
const TWICE = /exactly once|wrong rejects/;
const TWICE_OR_AT_ONCE = /exactly once|wrong rejects|two partitions/;

test.each([
  ["the fence removed", { noFence: true }, any, TWICE],
  ["the token written outside the transaction", { tokenOutsideTransaction: true }, any, TWICE],
  ["a lane moved and no fence raised", { lanesMoveUnfenced: true }, tiesLate, TWICE_OR_AT_ONCE],
  ["parallel changed and no fence raised", { parallelChangesUnfenced: true }, hasPartitions, TWICE_OR_AT_ONCE],
  ["a lane's halt stopping the others", { haltStopsEveryLane: true }, haltsOneLane, /did not catch up/],
  ["a split that does not move the cursor", { splitKeepsCursor: true }, splitsOnlyLate, TWICE],
  ["a load's connections committing ahead of their turn", { loadsCommitAhead: true }, hasLoad, TWICE],
  ["a load's refused row going unreported", { loadRefusalUnreported: true }, hasLoad, TWICE],
  ["a commit sent ahead and not checked by the server", { aheadUnchecked: true }, hasLateBadRow, TWICE],
])("the checker fails with %s", async (_flaw, flaws, trait, failure) => {
  const hunt = async () => {
    for (const seed of seedsWith(trait, 20_000)) await simulate(seed, flaws);
  };
  await expect(hunt()).rejects.toThrow(failure);
});
