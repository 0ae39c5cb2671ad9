/** Where a lane stands in its files. */
import type { Lane, LaneFile } from "../inbox/inbox.ts";
import type { Cursor, LaneState } from "../model/token.ts";

/** A position in one file, just after an event. */
export type FileOffset = Pick<Cursor, "offset" | "line" | "events" | "checksum" | "seek">;

export const FILE_START: FileOffset = { offset: 0, line: 0, checksum: "" };

/** Where a batch of events came from. Offsets are worked out on demand, since few of them end up in a token. */
export interface BatchOrigin {
  readonly lane: Lane;
  readonly file: LaneFile;
  readonly format: string;
  /** Its producer puts every change between a begin and a commit. */
  readonly alwaysFramed: boolean;
  offsetAfter(index: number): FileOffset;
}

/** Where a lane stands after one event of a batch: all that a cursor would need. */
export interface Position {
  readonly origin: BatchOrigin;
  readonly index: number;
  readonly state: LaneState;
  /** Set at the file's end. */
  readonly done?: "applied" | "skipped" | undefined;
  /** The ends of the files that lie between the two halves of an update. */
  readonly crossed?: readonly Position[] | undefined;
}

/** For a file of which nothing has been read yet. */
export function unreadOrigin(lane: Lane, file: LaneFile, offset: FileOffset): BatchOrigin {
  return { lane, file, format: "", alwaysFramed: false, offsetAfter: () => offset };
}

/** For the one event at `index`. It lets go of the batch, which a stream would otherwise hold for each of its lanes. */
export function resolvedOrigin(origin: BatchOrigin, index: number): BatchOrigin {
  const { lane, file, format, alwaysFramed } = origin;
  return { ...unreadOrigin(lane, file, origin.offsetAfter(index)), format, alwaysFramed };
}

export function cursorAt({ origin, index, state, done }: Position): Cursor {
  const { offset, line, events, checksum, seek } = origin.offsetAfter(index);
  const { name, version } = origin.file;
  return { file: name, version, offset, line, events, checksum, seek, done: done !== undefined, memory: state };
}

/** The same position, noting that part of the open source transaction is committed. */
export function afterSplit(position: Position): Position {
  const { state } = position;
  return state.open ? { ...position, state: { ...state, open: { ...state.open, split: true } } } : position;
}
