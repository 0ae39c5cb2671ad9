/** Decides what to do with each listed file: read it, only record it in the ledger, or halt. */
import type { StreamSettings } from "../config/stream.ts";
import type { Halt } from "../model/errors.ts";
import type { Cursor, Directive, LedgerEntry } from "../model/token.ts";
import { isUnfinished, overtakenBy, standingOf } from "./audit.ts";
import { beforeFloor } from "./floor.ts";
import type { History, LaneFile, ListableInbox } from "./inbox.ts";
import { changedLoadRemedy, lateLoad } from "./loads.ts";
import { changedFile, lateFile, lateFileWarning, type Warning } from "./messages.ts";
import { lateLane } from "./names.ts";
import type { ListedFile, OrderedName } from "./order.ts";
import type { Sequence } from "./sequence.ts";
import type { Tables } from "./tables.ts";

export type Action = (
  | { readonly kind: "nothing" | "resume" | "read" | "read-late" }
  | { readonly kind: "settle"; readonly entry: LedgerEntry }
  | { readonly kind: "halt"; readonly halt: Halt }
) & { readonly warning?: Warning };

export interface Context {
  readonly inbox: ListableInbox;
  readonly files: readonly ListedFile[];
  readonly settings: StreamSettings;
  readonly history: History;
  readonly ledger: ReadonlyMap<string, LedgerEntry>;
  /** The file of each lane's cursor. */
  readonly reached: ReadonlyMap<string, OrderedName>;
  readonly tables: Tables;
  laneFile(file: ListedFile): LaneFile;
}

export const hasDirective = ({ directives }: History, kind: Directive["kind"], file: string): boolean =>
  directives.some((directive) => directive.kind === kind && directive.file === file);

/** Call the result for each file of a lane in order. `sequence` is the lane's, under order "sequence". */
export function actionChooser(context: Context): (file: ListedFile, sequence?: Sequence) => Promise<Action> {
  const { settings, history, ledger, reached, laneFile } = context;
  const early = beforeFloor(settings.startAt, history.directives);
  const overtaken = overtakenBy(reached, context.tables, settings.order);

  function skip({ name, version, path }: ListedFile): Action {
    const { offset, checksum } = ledger.get(name) ?? { offset: 0, checksum: "" };
    return { kind: "settle", entry: { file: name, version, offset, checksum, lane: path.lane, outcome: "skipped" } };
  }

  const haltUnlessSkipped = (file: ListedFile, halt: Halt): Action =>
    hasDirective(history, "skip-file", file.name) ? skip(file) : { kind: "halt", halt };

  function late(file: ListedFile, cursor: string): Action {
    const { onLateFile } = settings;
    const { name, load, table } = laneFile(file);
    if (onLateFile === "halt")
      return haltUnlessSkipped(file, load ? lateLoad(name, table, cursor) : lateFile(name, cursor));
    const warning = lateFileWarning(name, cursor, onLateFile);
    return onLateFile === "apply" ? { kind: "read-late", warning } : { ...skip(file), warning };
  }

  async function rewritten(file: ListedFile, entry: LedgerEntry): Promise<Action> {
    if (hasDirective(history, "skip-file", file.name)) return skip(file);
    if (await history.sameContent(laneFile(file), entry)) {
      return { kind: "settle", entry: { ...entry, version: file.version } };
    }
    if (settings.order === "arrival") return { kind: "read" };
    const { name, load, table } = laneFile(file);
    return { kind: "halt", halt: changedFile(name, load ? changedLoadRemedy(table) : undefined) };
  }

  function atCursor(file: ListedFile, cursor: Cursor, entry: LedgerEntry | undefined): Promise<Action> | Action {
    if (isUnfinished(cursor, entry)) return { kind: "resume" };
    if (file.version === (entry ?? cursor).version || early(file.path)) return { kind: "nothing" };
    if (settings.order !== "arrival") return { kind: "resume" };
    return rewritten(file, entry ?? { ...cursor, lane: file.path.lane, outcome: "applied" });
  }

  return async (file, sequence) => {
    const entry = ledger.get(file.name);
    const lateCursor = history.cursors.get(lateLane(file.name));
    if (lateCursor && isUnfinished(lateCursor, entry)) return { kind: "read-late" };
    const cursor = history.cursors.get(file.path.lane);
    if (cursor?.file === file.name) return atCursor(file, cursor, entry);

    const overtaker = overtaken(file);
    const standing = standingOf(file, entry, overtaker !== undefined);
    const unread = standing === "late" || (standing === "pending" && early(file.path)) || entry?.offset === 0;
    if (unread && standing !== "applied" && hasDirective(history, "accept-late-file", file.name))
      return { kind: "read-late" };
    if (early(file.path) || standing === "applied" || standing === "skipped") return { kind: "nothing" };
    if (standing === "rewritten" && entry) return rewritten(file, entry);
    const numbered = sequence?.take(file);
    if (standing === "empty") return { kind: numbered === true ? "read" : "nothing" };
    if (typeof numbered === "object") return haltUnlessSkipped(file, numbered);
    return overtaker === undefined ? { kind: "read" } : late(file, overtaker);
  };
}
