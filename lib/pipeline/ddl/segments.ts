/** Writes a source transaction in segments: the rows between two schema changes, each mapped by the catalog as it then is. */
import type { ApplyPolicy, FactChanges, StreamWriter, Target } from "../../apply/target.ts";
import { afterSplit } from "../../commit/position.ts";
import type { Ended, MappedEntry, Rejection, RowEntry, SourceEntry } from "../../commit/transaction.ts";
import { Mapper } from "../../mapping/mapper.ts";
import type { Halt } from "../../model/errors.ts";
import type { Catalog } from "../../model/row.ts";
import type { Json, Token } from "../../model/token.ts";
import type { Reporter } from "../reporter.ts";
import { Rows } from "../rows.ts";
import type { Committed } from "../write/committer.ts";
import { advance, OpenCommit, type OpenReject, rowEntries } from "../write/open-commit.ts";
import type { ReviewOptions } from "./review.ts";

export interface SegmentOptions extends ReviewOptions {
  readonly stream: string;
  readonly target: Target;
  readonly reporter: Reporter;
  applyPolicy(catalog: Catalog): ApplyPolicy;
  onCommit(committed: Committed): void;
}

export class Segments {
  /** The first row since the last commit. */
  first: RowEntry | undefined;
  /** To save with the next commit. */
  facts: Record<string, Json | undefined> = {};
  private saved: FactChanges = {};
  private token: Token;
  private reject: OpenReject | undefined;
  private hasRows = false;
  private mapper!: Mapper;
  private rows!: Rows;
  private writer!: StreamWriter;
  private open!: OpenCommit;

  constructor(private readonly options: SegmentOptions) {
    this.token = options.state.token;
  }

  /** Starts a segment. On PostgreSQL it goes on in the same target transaction. */
  async use(catalog: Catalog): Promise<void> {
    const { settings, state, stream, target, reporter, applyPolicy } = this.options;
    Object.assign(this.facts, this.mapper?.takeFacts());
    const facts = { ...state.facts, ...this.saved, ...this.facts } as typeof state.facts;
    this.mapper = new Mapper(settings, catalog, reporter.warn, { ...state, facts }, stream);
    this.writer = await target.writer(stream, catalog, applyPolicy(catalog));
    const earlier = this.open?.tally;
    this.begin();
    if (earlier) this.open.tally.merge(earlier, "applied");
  }

  /** `isResumed` says that an earlier segment had rows of the same source transaction. */
  map([first, ...others]: readonly SourceEntry[], isResumed: boolean): readonly MappedEntry[] {
    if (!first) return [];
    const entries = [
      isResumed && first.kind === "change" ? { ...first, position: afterSplit(first.position) } : first,
      ...others,
    ];
    const [mapped] = this.rows.take([
      { kind: "transaction", entries, bytes: 0, fate: { kind: "continues" }, rejection: undefined },
    ]);
    return mapped?.kind === "transaction" ? mapped.entries : [];
  }

  /** Returns the first fault. At `endsSegment` deferred constraints are checked, which they must be before DDL. */
  async write(
    entries: readonly MappedEntry[],
    endsSegment: boolean,
    rejection: Rejection | undefined,
  ): Promise<Halt | undefined> {
    const { open } = this;
    const rows = rowEntries(entries);
    this.first ??= rows[0];
    open.tally.add(entries, rejection ? "rejected" : "applied");
    if (rejection) {
      this.reject ??= open.startReject(rejection);
      await open.keep(this.reject, rows);
      return undefined;
    }
    const fault = rows.find((entry) => entry.fault)?.fault;
    if (fault || (rows.length === 0 && !this.hasRows)) return fault;
    this.hasRows = !endsSegment;
    const staged = this.writer.stage([rows.flatMap(({ row }) => row ?? [])]);
    const { conflicts, failures } = await open.target.applyChunk(staged, endsSegment);
    open.tally.addConflicts(conflicts);
    return failures[0]?.halt;
  }

  /** Makes sure that the target transaction is open and holds the fence, before other code sends SQL on the connection. */
  async hold(): Promise<void> {
    await this.open.target.hold?.();
  }

  /** With no `fate` the token stays where it is, and only the fence and the facts move. */
  async commit(fate: Ended | undefined, sourceTransactions = 0): Promise<void> {
    const { policy, onCommit } = this.options;
    const { open, token } = this;
    const { tally } = open;
    const ruleState = token.rule?.state ?? null;
    if (this.reject) open.endReject(this.reject, this.first);
    if (fate) tally.movePast({ sourceTransactions, ruleState }, fate, this.reject ? "rejected" : "applied");
    await open.keepSkippedFiles(policy);
    const facts = { ...this.facts, ...this.mapper.takeFacts() };
    const progress = open.progress(policy, { rule: token.rule, pruned: [], facts });
    await open.target.commit(progress);
    this.token = advance(token, progress);
    this.saved = { ...this.saved, ...facts };
    this.facts = {};
    this.first = this.reject = undefined;
    this.begin();
    onCommit({ token: this.token, tally, cause: "ddl" });
  }

  private begin(): void {
    this.rows = new Rows(this.mapper, this.mapper, () => undefined);
    this.open = new OpenCommit(this.writer.begin(this.token), this.token, this.mapper);
  }
}
