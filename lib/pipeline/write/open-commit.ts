/** One target transaction, with a tally of what it has written. */
import type { Outcome, Progress, Reject, TargetTransaction } from "../../apply/target.ts";
import type { MappedEntry, Rejection, RowEntry } from "../../commit/transaction.ts";
import type { Mapper } from "../../mapping/mapper.ts";
import { qualifiedName } from "../../model/change.ts";
import type { Token } from "../../model/token.ts";
import { type Policy, rejectionOf } from "../policy.ts";
import { Tally } from "./tally.ts";

export const rowEntries = (entries: readonly MappedEntry[]): RowEntry[] =>
  entries.filter((entry) => entry.kind === "row");

/** The changes that are rejected together. They may be kept in several calls. */
export interface OpenReject extends Rejection {
  readonly id: string;
  rows: number;
}

export class OpenCommit {
  readonly tally = new Tally();
  private rejectIds = 0;

  constructor(
    readonly target: TargetTransaction,
    /** The token that it started from. */
    readonly token: Token,
    private readonly mapper: Mapper,
  ) {}

  startReject(rejection: Rejection): OpenReject {
    const { epoch, commit, partition } = this.token;
    return {
      id: `${epoch}.${commit + 1}.${++this.rejectIds}${partition ? `-${partition}` : ""}`,
      ...rejection,
      rows: 0,
    };
  }

  async keep(reject: OpenReject, entries: readonly RowEntry[]): Promise<void> {
    if (entries.length > 0) await this.target.keepRejects(this.add(reject, entries));
  }

  /** Keeps each change that could not be mapped or was refused as a reject of its own. `tally` has counted it as applied. */
  async rejectChanges(
    entries: readonly MappedEntry[],
    refused: Outcome["rejected"],
    tally = this.tally,
  ): Promise<void> {
    const kept: Reject[] = [];
    for (const entry of entries) {
      if (entry.kind !== "row") continue;
      const halt = entry.fault ?? (entry.row && refused?.get(entry.row));
      if (!halt) continue;
      const reject = this.startReject(rejectionOf(halt));
      kept.push(...this.add(reject, [entry]));
      this.endReject(reject, entry, tally);
      tally.countAsRejected(entry);
    }
    if (kept.length > 0) await this.target.keepRejects(kept);
  }

  private add(reject: OpenReject, entries: readonly RowEntry[]): Reject[] {
    const { id, reason, cause, rows } = reject;
    reject.rows += entries.length;
    return entries.map(({ change, position }, index) => ({
      id,
      ordinal: rows + index,
      reason,
      cause,
      file: position.origin.file.name,
      line: change.line,
      tx: change.tx,
      table: qualifiedName(change.layout.table),
      ...this.mapper.keep(change, position.origin.file.name),
    }));
  }

  endReject(reject: OpenReject, first: RowEntry | undefined, tally = this.tally): void {
    if (first === undefined) return;
    tally.rejects.push({
      event: "reject",
      ...reject,
      file: first.position.origin.file.name,
      line: first.change.line,
    });
  }

  /** All that it writes beside its rows. */
  progress(policy: Policy, { rule, pruned, facts }: Pick<Progress, "rule" | "pruned" | "facts">): Progress {
    const { tally } = this;
    const [cursors, ledger] = [tally.cursors(), [...tally.ledger.values()]];
    const spentDirectives = policy.spentBy({ cursors, ledger });
    return { cursors, ledger, rule, pruned, totals: tally.totals(), facts, spentDirectives };
  }

  /** A skipped file is a reject too, so that nothing is lost in silence. */
  async keepSkippedFiles(policy: Policy): Promise<void> {
    for (const { file, outcome } of this.tally.ledger.values()) {
      if (outcome !== "skipped") continue;
      const cause = policy.skipsFile(file)
        ? "an operator skipped what was not yet applied of this file"
        : 'this file was late, and onLateFile is "skip"';
      const { rows, ...reject } = { ...this.startReject({ reason: "skipped", cause }), file, line: undefined };
      const noChange = { tx: undefined, table: undefined, record: undefined, replay: undefined };
      await this.target.keepRejects([{ ...reject, ...noChange, ordinal: 0 }]);
      this.tally.rejects.push({ event: "reject", ...reject, rows });
    }
  }
}

/** The token after a commit. */
export function advance(token: Token, { cursors, rule }: Progress): Token {
  const lanes = new Map(token.lanes);
  for (const [lane, cursor] of cursors) {
    if (cursor === undefined) lanes.delete(lane);
    else lanes.set(lane, cursor);
  }
  // Spelled out, since Node 20 is slow at an object that starts with a spread.
  const { version, epoch, partition } = token;
  return { version, epoch, commit: token.commit + 1, lanes, rule, ...(partition && { partition }) };
}
