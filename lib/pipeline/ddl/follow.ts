/**
 * Takes over from the pipeline for a source transaction whose schema change is due, once all before it is committed.
 * Nothing runs ahead here, so each row is mapped against the catalog that the changes before it have left.
 *
 * PostgreSQL takes the rows, the DDL and the token in one transaction. MySQL commits at each DDL statement, so there the
 * rows before it are committed first, with a note of the change that is about to be made. After a crash only that
 * change is in doubt, and planning it again against the catalog does nothing if it was made.
 */
import { SqlError } from "../../apply/session.ts";
import { afterSplit, type Position } from "../../commit/position.ts";
import {
  type ControlEntry,
  type End,
  type Ended,
  haltWith,
  type Rejection,
  type SourceEntry,
  type SourceTransaction,
} from "../../commit/transaction.ts";
import { type Ddl, qualifiedName } from "../../model/change.ts";
import { Halt } from "../../model/errors.ts";
import type { Report } from "../../model/events.ts";
import { remainderOf } from "../../schema/follow/ahead.ts";
import { planDdl } from "../../schema/follow/index.ts";
import type { DdlStep } from "../../schema/follow/step.ts";
import { idOf, type KnownRejects } from "../faults.ts";
import { cannotFollow, databaseRefused, insideRuleTransaction, notFollowed, placeOf, unordered } from "./halts.ts";
import { withDdlLock } from "./lock.ts";
import { type DdlReview, progressFact, type Reviewed, staleFact } from "./review.ts";
import { type SegmentOptions, Segments } from "./segments.ts";

/** How far to read on for the later changes that a target migrated by hand may already have. */
const LOOK_AHEAD_BYTES = 256 * 1024 * 1024;

export interface FollowOptions extends SegmentOptions {
  /** The record that stopped the pipeline. */
  readonly due: ControlEntry;
  readonly review: DdlReview;
  readonly knownRejects: KnownRejects;
  readonly report: Report;
  onControl(entry: ControlEntry): void;
  /** Reads that record's lane from the token. */
  read(): AsyncIterable<readonly (SourceTransaction | End)[]>;
}

/** Which of a record's schema changes is under way. It is stored where the engine commits at each DDL statement. */
type Underway = { readonly file: string; readonly end: number; readonly change: number };

const REREAD: End = { kind: "end", cause: "reread" };

export class DdlFollower {
  private readonly segments: Segments;
  private readonly review: DdlReview;
  /** The state of the open source transaction. */
  private last: Position | undefined;
  private rejection: Rejection | undefined;
  private isSplit = false;
  private made: string[] = [];

  constructor(private readonly options: FollowOptions) {
    this.segments = new Segments(options);
    this.review = options.review;
  }

  /** Goes on for as long as each source transaction has a change that is due. */
  run(): Promise<End> {
    const { dialect } = this.review;
    // A runner that was killed holds this lock until the server has finished its statement.
    return dialect.commitsDdl ? withDdlLock(this.query, dialect, () => this.follow()) : this.follow();
  }

  private async follow(): Promise<End> {
    try {
      await this.reload(false);
      return await this.transactions();
    } catch (error) {
      if (!(error instanceof Halt)) throw error;
      const [rejection, first] = [this.options.policy.rejectionFor(error), this.segments.first];
      return rejection && first && !this.rejection
        ? { kind: "end", cause: "reread", reject: { first, rejection } }
        : haltWith(error);
    } finally {
      // If this fails the connection is gone, and the transaction with it.
      await this.query("ROLLBACK").catch(() => undefined);
    }
  }

  private async transactions(): Promise<End> {
    let isBetween = false;
    for await (const batch of this.options.read()) {
      for (const item of batch) {
        if (item.kind === "end") return isBetween ? REREAD : item;
        const { fate } = item;
        if (fate.kind === "waiting" || fate.kind === "interrupted") continue;
        const reviewed = await this.review.of(item);
        if (isBetween && (!reviewed.due || fate.kind === "discarded")) return REREAD;
        if (fate.kind === "discarded") return await this.discard(fate.position, fate.tooLate);
        await this.write(item, reviewed);
        isBetween = fate.kind === "ended";
        if (fate.kind !== "ended") continue;
        await this.commit(fate, this.segments.first || this.isSplit ? 1 : 0);
        this.rejection = undefined;
        this.isSplit = false;
      }
    }
    return REREAD;
  }

  private async write({ fate, rejection }: SourceTransaction, reviewed: Reviewed): Promise<void> {
    this.rejection ??= rejection;
    let pending: SourceEntry[] = [];
    for (const entry of reviewed.entries) {
      if (entry.kind !== "control") pending.push(entry);
      else if (reviewed.changes.has(entry)) {
        await this.rows(pending, true);
        pending = [];
        await (this.options.settings.onDdl === "apply" ? this.apply(entry, reviewed) : this.examine(entry, reviewed));
        this.last = entry.position;
      }
      if (entry.kind === "control") this.options.onControl(entry);
    }
    await this.rows(pending, fate.kind === "ended");
  }

  private async rows(entries: readonly SourceEntry[], endsSegment: boolean): Promise<void> {
    const { segments } = this;
    const { settings, knownRejects, due } = this.options;
    const mapped = segments.map(entries, this.isSplit || segments.first !== undefined);
    const first = mapped.find((entry) => entry.kind === "row");
    if (first && settings.commit.rule === "transaction-control") throw insideRuleTransaction(placeOf(due));
    if (first && !segments.first) this.rejection ??= knownRejects.get(idOf(first));
    // CREATE TABLE AS logs its rows before the trigger can announce the table.
    const early = mapped.findIndex((entry) => entry.kind === "row" && entry.fault?.details.code === "unknown-table");
    const created = settings.onDdl === "apply" && (await this.creationOf(entries[early]));
    const written = created ? mapped.slice(0, early) : mapped;
    const fault = await segments.write(written, endsSegment || !!created, this.rejection);
    if (fault) throw fault;
    this.last = written.at(-1)?.position ?? this.last;
    if (!created) return;
    await this.make(created.ddl, created.entry, undefined);
    await this.rows(entries.slice(early), endsSegment);
  }

  private async creationOf(row: SourceEntry | undefined) {
    if (row?.kind !== "change") return undefined;
    const name = qualifiedName(row.change.layout.table);
    for await (const { entry, ddl } of this.later(row.position.origin.file.name, row.change.end, true)) {
      if (qualifiedName(ddl.table) !== name) continue;
      return ddl.action === "create-table" && planDdl(ddl, this.review.shapes()).length > 0
        ? { entry, ddl }
        : undefined;
    }
    return undefined;
  }

  private async apply(entry: ControlEntry, { changes }: Reviewed): Promise<void> {
    const [file, { end }] = [entry.origin.file.name, entry.control];
    const underway = this.review.facts[progressFact(entry.origin.lane.name)] as Underway | undefined;
    const from = underway?.file === file && underway.end === end ? underway.change : 0;
    for (const [change, ddl] of (changes.get(entry) ?? []).entries()) {
      if (change >= from) await this.make(ddl, entry, { file, end, change });
    }
  }

  private async make(ddl: Ddl, entry: ControlEntry, underway: Underway | undefined): Promise<void> {
    const { segments, review } = this;
    const at = placeOf(entry);
    const steps = planDdl(ddl, review.shapes());
    const statements = steps.flatMap((step) => step.statements);
    // Debezium gives schema changes a topic of their own.
    const isUnordered =
      entry.origin.format === "debezium" &&
      this.options.applyPolicy(review.catalog).severalLanes &&
      ddl.action !== "add-column";
    for (const step of steps) {
      if (!(step.refusal || (isUnordered && step.matters)) || !(await this.affectsRows(step))) continue;
      throw step.refusal ? cannotFollow(ddl, at, step.refusal) : unordered(ddl, at, statements);
    }
    if (statements.length === 0) return;
    if (review.dialect.commitsDdl) {
      this.isSplit ||= segments.first !== undefined;
      await this.commit(this.last && { kind: "ended", position: afterSplit(this.last) }, 0, underway);
    } else await segments.hold();
    for (const statement of statements) {
      await this.query(statement).catch((error) => {
        throw error instanceof SqlError
          ? databaseRefused(ddl, at, statement, error.diagnosis.problem, error.message)
          : error;
      });
      this.made.push(statement);
    }
    await this.reload(!review.dialect.commitsDdl);
  }

  /** Halts if going on would leave wrong rows. */
  private async examine(entry: ControlEntry, { changes }: Reviewed): Promise<void> {
    const { review } = this;
    const ddls = changes.get(entry) ?? [];
    let later: Ddl[] | undefined;
    for (const [at, ddl] of ddls.entries()) {
      for (const { drops } of planDdl(ddl, review.shapes())) {
        if (drops) review.facts[staleFact(drops)] = this.segments.facts[staleFact(drops)] = true;
      }
      if (!(await this.firstThatMatters(ddl))) continue;
      if (!later) {
        later = [];
        for await (const each of this.later(entry.origin.file.name, entry.control.end, false)) later.push(each.ddl);
      }
      const left = remainderOf(ddl, [...ddls.slice(at + 1), ...later], review.shapes());
      const step = left && (await this.firstThatMatters(left));
      if (!step) continue;
      if (step.refusal) throw cannotFollow(ddl, placeOf(entry), step.refusal);
      const shapes = review.shapes();
      const statements = [...changes.values()]
        .flat()
        .flatMap((each) => planDdl(each, shapes).flatMap((step) => step.statements));
      throw notFollowed(ddl, placeOf(entry), statements);
    }
  }

  private async firstThatMatters(ddl: Ddl): Promise<DdlStep | undefined> {
    for (const step of planDdl(ddl, this.review.shapes()))
      if (step.matters && (await this.affectsRows(step))) return step;
    return undefined;
  }

  /** If the query fails, as it does for a type with no equality, assume that there are such rows. */
  private async affectsRows({ affects }: DdlStep): Promise<boolean> {
    if (affects === undefined) return true;
    await this.segments.hold();
    await this.query("SAVEPOINT asking");
    try {
      return (await this.query(affects)).rows.length > 0;
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      await this.query("ROLLBACK TO SAVEPOINT asking");
      return true;
    }
  }

  /** The schema changes after this offset of the file: all that wait, or only those of the same source transaction. */
  private async *later(file: string, end: number, inTransaction: boolean) {
    let isPast = false;
    let bytes = 0;
    for await (const batch of this.options.read()) {
      for (const item of batch) {
        if (item.kind === "end" || (bytes > LOOK_AHEAD_BYTES && !inTransaction)) return;
        for (const entry of item.entries) {
          if (entry.kind === "change") isPast ||= entry.change.end === end && entry.position.origin.file.name === file;
          if (entry.kind !== "control") continue;
          if (isPast) for (const ddl of (await entry.control.ddl?.read()) ?? []) yield { entry, ddl };
          isPast ||= entry.control.end === end && entry.origin.file.name === file;
        }
        if (isPast && inTransaction && item.fate.kind !== "continues") return;
        if (isPast) bytes += item.bytes;
      }
    }
  }

  /** The source rolled back or resent a large transaction, of which chunks are already written. */
  private async discard(position: Position, tooLate: Halt): Promise<End> {
    if (this.isSplit || (this.review.dialect.commitsDdl && this.made.length > 0)) return haltWith(tooLate);
    await this.query("ROLLBACK");
    const afresh = new Segments(this.options);
    await afresh.use(this.options.catalog);
    await afresh.commit({ kind: "ended", position });
    return REREAD;
  }

  private async commit(fate: Ended | undefined, sourceTransactions: number, underway?: Underway): Promise<void> {
    const fact = progressFact(this.options.due.origin.lane.name);
    this.review.facts[fact] = this.segments.facts[fact] = underway;
    await this.segments.commit(fate, sourceTransactions);
    this.last = undefined;
    for (const statement of this.made.splice(0)) this.options.report({ event: "ddl", statement });
  }

  private async reload(inTransaction: boolean): Promise<void> {
    const { target, settings } = this.options;
    this.review.catalog = await target.readCatalog(settings.schemas, inTransaction);
    await this.segments.use(this.review.catalog);
  }

  private readonly query = (sql: string) => {
    const { target } = this.options;
    if (!target.query) throw new TypeError("a target that takes no SQL cannot follow DDL");
    return target.query(sql);
  };
}
