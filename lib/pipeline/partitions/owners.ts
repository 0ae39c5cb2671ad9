/** Decides which partition runs each lane. Pure. */
import type { Tie } from "../../apply/tables/ties.ts";
import type { Facts, Reassignment } from "../../apply/target.ts";
import { laneFacts, PARALLEL, parallelOf, setLaneFacts } from "../../state/lane-facts.ts";
import { type LaneTables, tiedLanes } from "./graph.ts";

export const partitionNames = (parallel: number): string[] => Array.from({ length: parallel }, (_, at) => `${at + 1}`);

export interface Wanted {
  readonly parallel: number;
  /** The partition that asks. */
  readonly partition: string | undefined;
  /** The lanes that it has seen, with the tables that it knows them to feed. */
  readonly lanes: LaneTables;
  readonly ties: readonly Tie[];
}

/** The stored tables of each lane, with those of `seen` added. */
export function withSeen(facts: Facts | undefined, seen: LaneTables): LaneTables {
  const lanes = laneFacts("tables", facts);
  for (const [lane, tables] of seen) lanes.set(lane, [...new Set([...(lanes.get(lane) ?? []), ...tables])]);
  return lanes;
}

/** What must be stored before the partition may run. Undefined if nothing. */
export function reassignment(facts: Facts | undefined, wanted: Wanted): Reassignment | undefined {
  const { parallel } = wanted;
  const storedTables = laneFacts("tables", facts);
  const lanes = withSeen(facts, wanted.lanes);
  const grown = [...lanes].filter(([lane, tables]) => tables.length !== storedTables.get(lane)?.length);

  const isNewCount = parallelOf(facts) !== parallel;
  const stored = laneFacts("owner", facts);
  const owners = chooseOwners(tiedLanes(lanes, wanted.ties), isNewCount ? new Map() : stored, wanted);
  const moved = [...lanes.keys()]
    .map((lane) => [lane, owners.get(lane)] as const)
    .filter(([lane, owner]) => owner !== stored.get(lane));
  if (!isNewCount && grown.length + moved.length === 0) return undefined;
  return {
    facts: {
      ...(isNewCount && { [PARALLEL]: parallel > 1 ? parallel : undefined }),
      ...setLaneFacts("tables", grown),
      ...setLaneFacts("owner", moved),
    },
    fences: isNewCount ? "all" : [...new Set(moved.flatMap(([lane, owner]) => fencesToMove(stored.get(lane), owner)))],
  };
}

/** A lane that had no owner was not running, so giving it one raises no fence. */
const fencesToMove = (from: string | undefined, to: string | undefined): string[] => (from && to ? [from, to] : []);

/**
 * A new group goes to the partition with the fewest lanes. Lanes that turn out to be tied go to the first of their
 * owners that notices, since the others may have finished their runs.
 */
function chooseOwners(
  groups: readonly (readonly string[])[],
  stored: ReadonlyMap<string, string>,
  { parallel, partition }: Wanted,
): Map<string, string> {
  if (parallel === 1) return new Map();
  const owners = new Map(stored);
  const counts = new Map(partitionNames(parallel).map((name) => [name, 0]));
  const count = (name: string) => counts.get(name) ?? 0;
  for (const owner of stored.values()) counts.set(owner, count(owner) + 1);
  for (const group of groups.toSorted((one, other) => other.length - one.length)) {
    const present = new Set(group.flatMap((lane) => stored.get(lane) ?? []));
    const [first = [...counts.keys()].reduce((least, name) => (count(name) < count(least) ? name : least))] = present;
    const takesAll = partition !== undefined && present.has(partition);
    const owner = takesAll ? partition : first;
    for (const lane of group.filter((each) => takesAll || !stored.has(each))) {
      owners.set(lane, owner);
      if (!stored.has(lane)) counts.set(owner, count(owner) + 1);
    }
  }
  return owners;
}
