/** Sets up the follower for the lane in which a pass has met a schema change. */

import type { Lane, Work } from "../../inbox/inbox.ts";
import type { Mapper } from "../../mapping/mapper.ts";
import { type Cursor, isAhead, type Token } from "../../model/token.ts";
import type { RunOptions } from "../options.ts";
import { Policy } from "../policy.ts";
import { StreamReader } from "../read/index.ts";
import type { Lanes } from "../read/lanes.ts";
import { writePolicy } from "../write/write-policy.ts";
import { DdlFollower, type FollowOptions } from "./follow.ts";
import { placeOf } from "./halts.ts";
import { reviewing } from "./review.ts";
import type { DdlWatch } from "./watch.ts";

interface Options
  extends Omit<FollowOptions, "due" | "review" | "policy" | "applyPolicy" | "read">,
    Pick<RunOptions, "inbox" | "clock" | "watching" | "mustStop" | "shouldStop" | "bufferBytes"> {
  readonly mapper: Mapper;
  /** What waited in the whole stream and in this partition when the pass began, and the token that it has reached. */
  readonly all: Work;
  readonly work: Work;
  readonly reached: Token;
}

/** The lane without the files that the pass has finished. */
function rest(lane: Lane, before: Cursor | undefined, now: Cursor | undefined): Lane {
  if (!now || now === before) return lane;
  return { ...lane, files: lane.files.slice(lane.files.findIndex(({ name }) => name === now.file) + Number(now.done)) };
}

export async function followDdl(given: Options, watch: DdlWatch) {
  const { target, stream, settings, reporter, reached, mapper, all, work, shouldStop, mustStop = () => false } = given;
  const state = await target.claim(stream, reached.partition);
  const { due } = watch;
  const isStopping = reached !== given.state.token && shouldStop?.();
  if (!due || isStopping || state.paused || isAhead(state.token, reached)) {
    const stop = { kind: "end", cause: isStopping ? "deadline" : "reread" } as const;
    return { stop, waiting: [], interrupted: undefined };
  }
  const { name } = due.origin.lane;
  const lanes = [rest(due.origin.lane, given.state.token.lanes.get(name), reached.lanes.get(name))];
  const policy = new Policy(settings, state.directives);
  const options = { ...given, state, policy, due };
  const readers: Lanes[] = [];
  const read = () => {
    const reader = new StreamReader(options, mapper).lanes({ lanes, waiting: work.waiting }, state.token.lanes, policy);
    readers.push(reader);
    return reader.read(mustStop);
  };
  const stop = await new DdlFollower({
    ...options,
    read,
    review: await reviewing(options, watch.sources),
    applyPolicy: (catalog) => writePolicy(settings, state, all, catalog, reporter),
  }).run();
  return {
    stop,
    waiting: readers[0]?.waiting ?? [],
    interrupted: stop.cause === "deadline" ? placeOf(due) : undefined,
  };
}
