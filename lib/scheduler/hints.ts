/** Turns the keys that events name into files of lanes. */
import { hintedNames } from "../inbox/listing.ts";
import { isIgnored } from "../inbox/names.ts";
import { type OrderedName, orderedName } from "../inbox/order.ts";
import { isMetadataFile } from "../inbox/qlik.ts";
import { assignLanes } from "../inbox/tables.ts";
import type { Lanes } from "../state/checkpoint.ts";
import type { WakeContext } from "./options.ts";

/** Puts each file in the lane that a run would, as far as the checkpoint can tell. */
export function inLanes<File extends OrderedName>(files: readonly File[], lanes: Lanes): File[] {
  if (files.every(({ path }) => path.kind !== "other" || path.stem === "")) return [...files];
  return assignLanes(files, new Map(Object.entries(lanes).map(([lane, { file = "" }]) => [lane, { file }])));
}

/** Leaves out ignored names, and the files of other partitions. */
export function hintedFiles({ inbox, settings, hints }: WakeContext, lanes: Lanes): OrderedName[] {
  return hints.flatMap((key) => {
    const names = hintedNames(inbox, [key]).filter((name) => !isIgnored(name) || isMetadataFile(name));
    const files = names.map((name) => orderedName(name, settings.order));
    const readings = inLanes(files, lanes);
    // A key may be read in several ways, and one that falls in a known lane is the right one.
    const known = readings.filter(({ path }) => lanes[path.lane]);
    return (known.length > 0 ? known : readings).filter(({ path }) => !lanes[path.lane]?.foreign);
  });
}
