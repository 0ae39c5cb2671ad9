/** How a stream's lanes are tied to each other by the tables that they feed. Pure. */
import type { Tie } from "../../apply/tables/ties.ts";
import { groupBy } from "../../model/collections.ts";

/** The target tables of each lane. */
export type LaneTables = ReadonlyMap<string, readonly string[]>;

type Edge = readonly [from: string, to: string];

// Lanes and tables are nodes of one graph, so a lane's name is marked to keep it apart from a table's.
const node = (lane: string) => `\0${lane}`;
const lanesAmong = (nodes: Iterable<string>) => [...nodes].flatMap((name) => (name[0] === "\0" ? name.slice(1) : []));

const edgeOf = ({ table, waitsFor }: Tie): Edge => [waitsFor, table];
const bothWays = (edge: Edge): Edge[] => [edge, [edge[1], edge[0]]];

/** The lanes that can be reached from a lane, through the tables that they feed and the edges `between` tables. */
function reachOver(lanes: LaneTables, between: readonly Edge[]): (lane: string) => string[] {
  const feeds = [...lanes].flatMap(([lane, tables]) => tables.flatMap((table) => bothWays([node(lane), table])));
  const edges = groupBy([...feeds, ...between], ([from]) => from);
  return (lane) => {
    const reached = new Set([node(lane)]);
    for (const from of reached) for (const [, to] of edges.get(from) ?? []) reached.add(to);
    return lanesAmong(reached);
  };
}

/** The sets of lanes that must share a partition. */
export function tiedLanes(lanes: LaneTables, ties: readonly Tie[]): string[][] {
  const reach = reachOver(lanes, ties.map(edgeOf).flatMap(bothWays));
  const seen = new Set<string>();
  return [...lanes.keys()].sort().flatMap((lane) => {
    if (seen.has(lane)) return [];
    const group = reach(lane);
    for (const member of group) seen.add(member);
    return [group];
  });
}

/** Maps each lane that must wait to the stopped lane that it waits for. */
export function heldBy(stopped: Iterable<string>, lanes: LaneTables, ties: readonly Tie[]): Map<string, string> {
  const reach = reachOver(lanes, ties.map(edgeOf));
  return new Map([...stopped].flatMap((cause) => reach(cause).map((lane) => [lane, cause] as const)));
}
