/** Lists only some of a stream's lanes, or all of them from their cursors. */
import type { StreamSettings } from "../config/stream.ts";
import { isWithin, type KeyRange, laneRange } from "../inbox/key-ranges.ts";
import { type Listing, listSettled, rangeAround, type Scope } from "../inbox/listing.ts";
import { isLoad } from "../inbox/loads.ts";
import { parsePath } from "../inbox/names.ts";
import { compareInLane, type OrderedName, orderedName } from "../inbox/order.ts";
import type { LaneCheckpoint, Lanes } from "../state/checkpoint.ts";
import { inLanes } from "./hints.ts";
import type { WakeContext } from "./options.ts";

/** The keys that a wake-up lists for a lane. Undefined until the lane has a cursor or a floor. */
export function recentRange({ file, floor }: LaneCheckpoint = {}, { order }: StreamSettings): KeyRange | undefined {
  const name = file ?? floor;
  return name === undefined ? undefined : laneRange(name, order);
}

/** Where to list every lane from. A lane that is still loading is listed whole, as it is by itself. */
export const fromCursors = (lanes: Lanes, names: readonly string[]): Scope => ({
  cursors: Object.values(lanes)
    .flatMap(({ file, floor }) => file ?? floor ?? [])
    .filter((name) => !isLoad({ path: parsePath(name) })),
  names,
});

/** Lists the `wanted` lanes and those of the `named` files, and any new lane that turns up among their keys. */
export async function listLanes(
  { inbox, settings, clock }: WakeContext,
  lanes: Lanes,
  wanted: { readonly lanes: Iterable<string>; readonly named: readonly OrderedName[] },
  longestSleepMs: number,
): Promise<Listing> {
  const listed = new Set([...wanted.lanes, ...wanted.named.map(({ path }) => path.lane)]);
  const whole = (name: string) => laneRange(name, settings.order, true);
  const ofLanes = [...listed].flatMap((name) => {
    const lane = lanes[name];
    return recentRange(lane, settings) ?? (lane?.next === undefined ? [] : whole(lane.next));
  });
  const ofFiles = wanted.named.flatMap((file) => {
    const lane = lanes[file.path.lane];
    const recent = recentRange(lane, settings);
    if (recent && isWithin(recent, file.name)) return [];
    const isBehind = lane?.file !== undefined && compareInLane(file, orderedName(lane.file, settings.order)) < 0;
    // A later file that sorts earlier by bytes may follow others whose events were lost.
    return isBehind ? rangeAround(file.name) : whole(file.name);
  });

  const scope = { cursors: [], names: [], only: [...ofLanes, ...ofFiles] };
  const listing = await listSettled(inbox, settings, scope, clock, longestSleepMs);
  const files = inLanes(listing.files, lanes).filter(({ path }) => listed.has(path.lane) || !lanes[path.lane]);
  return { ...listing, files, lanes: new Set([...listed, ...files.map(({ path }) => path.lane)]) };
}
