/** Works out what going back to a file would read again, and refuses where that would leave the target stale. */
import type { StreamState } from "../../apply/target.ts";
import type { StreamSettings } from "../../config/stream.ts";
import { beforeFloor } from "../../inbox/floor.ts";
import { isLoad } from "../../inbox/loads.ts";
import { lateLane } from "../../inbox/names.ts";
import { compareInLane, type ListedFile, orderedName } from "../../inbox/order.ts";
import { assignLanes } from "../../inbox/tables.ts";
import { TidegateError, UsageError } from "../../model/errors.ts";
import type { LedgerEntry } from "../../model/token.ts";
import type { OperationContext } from "../operation.ts";

export async function planLanes(context: OperationContext, names: readonly string[], state: StreamState) {
  const ledger = await (await context.store()).ledger.read();
  const files = assignLanes((await context.listFiles()).files, state.token.lanes, ledger);
  const listed = new Map(files.map((file) => [file.name, file]));
  const lanes = names.map((name) => planLane(name, context.settings, state, listed, ledger));
  const twice = lanes.find(({ lane }, at) => lanes.findIndex((other) => other.lane === lane) < at);
  if (twice) throw new UsageError(`Two of the files are in lane ${twice.lane}. Name only the earlier.`);
  return lanes;
}

/** Gives a cursor at the start of the file, and the files that are then read again, in order. */
function planLane(
  name: string,
  { order, startAt }: StreamSettings,
  { token: { lanes: cursors }, directives }: StreamState,
  listed: ReadonlyMap<string, ListedFile>,
  ledger: readonly LedgerEntry[],
) {
  const refuse = (why: string) => new TidegateError(`Cannot rewind to ${name}: ${why}`);
  const file = listed.get(name);
  if (order === "arrival") throw refuse('under order "arrival" no file comes after another. Copy it to a new name.');
  if (file === undefined) throw refuse("the stream has no such file. Give its name below the stream's root.");
  if (isLoad(file)) throw refuse("it is a load file. `tidegate reload TABLE` loads a table again.");
  if (beforeFloor(startAt, directives)(file.path)) throw refuse("it is before startAt. Lower startAt first.");
  const { lane } = file.path;
  const reached = cursors.get(lane);
  if (reached === undefined || compareInLane(orderedName(reached.file, order), file) < 0) {
    throw refuse("the stream has not reached it yet.");
  }

  const isLater = (other: string) => compareInLane(orderedName(other, order), file) >= 0;
  const entries = ledger.filter((entry) => entry.lane === lane);
  // A file that was skipped whole stays skipped, unless it is the one named.
  const leftOut = new Set(
    entries.filter(({ outcome, offset }) => outcome === "skipped" && offset === 0).map((entry) => entry.file),
  );
  const begun = [...cursors].filter(
    ([key, cursor]) => key === lateLane(cursor.file) && listed.get(cursor.file)?.path.lane === lane,
  );
  const read = [...entries, reached, ...begun.map(([, cursor]) => cursor)].map((part) => part.file);
  const files = [...new Set([name, ...read.filter((other) => isLater(other) && !leftOut.has(other))])];
  const gone = files.find((other) => !listed.has(other));
  if (gone !== undefined)
    throw refuse(`${gone} came after it and is gone, so its changes would be undone. Put it back.`);

  const cursor = { file: name, version: file.version, offset: 0, line: 0, checksum: "", done: false, memory: {} };
  const inOrder = files.map((other) => orderedName(other, order)).sort(compareInLane);
  return { lane, cursor, files: inOrder.map((other) => other.name) };
}
