/** Each table's state, backlog and lag, worst first. Pure. */
import { isLoad } from "../../inbox/loads.ts";
import { byLane } from "../../inbox/waits.ts";
import { groupBy } from "../../model/collections.ts";
import type { LaneNames } from "../lanes.ts";
import { lagOf } from "./backlog.ts";
import { type Applied, atRest, loadProgress } from "./load.ts";
import type { Found } from "./overview.ts";

/** Worst first. `ready` is none of the first three, with its files unknown. */
const STATES = ["halted", "paused", "waiting", "behind", "loading", "caught-up", "ready"] as const;

export type TableStatus = ReturnType<typeof tableStatuses>[number];

export function tableStatuses(found: Found, names: LaneNames, applied: Applied, nowMs: number) {
  const { paused, halts, pausedLanes, waiting, backlog } = found;
  const [unapplied, loads] = [byLane(backlog?.files ?? []), byLane(backlog?.loads ?? [])];
  const [halted, waits] = [halts.map((halt) => names.laneOf(halt)), waiting.map(({ lane }) => lane)];
  const lanesOf = groupBy(new Set([...names.lanes, ...pausedLanes]), (lane) => names.nameOf(lane));

  const statuses = [...lanesOf].map(([table, lanes]) => {
    const files = lanes.flatMap((lane) => unapplied.get(lane) ?? []);
    const isIn = (some: readonly (string | undefined)[]) => lanes.some((lane) => some.includes(lane));
    const loading = files.some(isLoad);
    const holds = {
      ...{ halted: isIn(halted), paused: isIn(pausedLanes), waiting: isIn(waits) },
      ...{ behind: files.length > 0 && !loading, loading, "caught-up": backlog !== undefined, ready: true },
    };
    const state = STATES.find((each) => holds[each]) ?? "ready";
    const loadFiles = lanes.flatMap((lane) => loads.get(lane) ?? []);
    const load = loading ? loadProgress(loadFiles, applied, nowMs) : undefined;
    return {
      /** A lane's own name, where its table is not known or it has several. */
      table,
      lanes,
      state,
      backlogFiles: backlog && files.length,
      backlogBytes: backlog && files.reduce((bytes, { size }) => bytes + size, 0),
      lagMs: backlog && lagOf(files, nowMs),
      load: state === "loading" && !paused ? load : load && atRest(load),
    };
  });
  return statuses.sort(
    (one, other) =>
      STATES.indexOf(one.state) - STATES.indexOf(other.state) ||
      (other.lagMs ?? 0) - (one.lagMs ?? 0) ||
      (one.table < other.table ? -1 : 1),
  );
}
