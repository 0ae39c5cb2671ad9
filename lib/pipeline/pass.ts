/** One pass from the stored token to the end of input: finds the work, and sets up the stages for it. */

import type { StreamState, StreamWriter, Target } from "../apply/target.ts";
import { batchBytes } from "../commit/buffer.ts";
import { commitPoints } from "../commit/index.ts";
import type { ControlEntry, End } from "../commit/transaction.ts";
import type { Work } from "../inbox/inbox.ts";
import { compareAcrossLanes } from "../inbox/order.ts";
import { Mapper } from "../mapping/mapper.ts";
import { Fenced } from "../model/errors.ts";
import type { FilePosition, Waiting } from "../model/events.ts";
import type { Catalog } from "../model/row.ts";
import { isAhead, type Token } from "../model/token.ts";
import { DdlWatch } from "./ddl/watch.ts";
import { Faults, type KnownRejects } from "./faults.ts";
import { type FastPath, rawReading } from "./loads/fast-path.ts";
import { BUFFER_BYTES, NO_CATALOG, type RunOptions } from "./options.ts";
import { refuseFilesOfOtherStreams } from "./other-streams.ts";
import type { Chosen } from "./partitions/lane-choice.ts";
import { runPipeline, type Stages } from "./pipeline.ts";
import { Policy } from "./policy.ts";
import { StreamReader } from "./read/index.ts";
import { ReadAhead } from "./read/read-ahead.ts";
import type { Reporter } from "./reporter.ts";
import { Rows } from "./rows.ts";
import { Batches } from "./write/batches.ts";
import { type Committed, Committer } from "./write/committer.ts";
import { WriteQueue } from "./write/queue.ts";
import type { SendingAhead } from "./write/sending-ahead.ts";
import { Splitter } from "./write/splitter.ts";
import { writePolicy } from "./write/write-policy.ts";

interface PassOptions extends Omit<RunOptions, "connect" | "mend" | "onCommit"> {
  readonly target: Target;
  readonly state: StreamState;
  readonly catalog: Catalog;
  readonly reporter: Reporter;
  readonly knownRejects: KnownRejects;
  readonly fastPath: FastPath;
  readonly sendingAhead: SendingAhead;
  /** The run has already committed, or lost time to a fault. */
  readonly startedLate: boolean;
  onCommit(committed: Committed): void;
  onControl(entry: ControlEntry): void;
}

export interface PassResult {
  readonly stop: End;
  readonly waiting: readonly Waiting[];
  /** The start of the transaction that was open when reading stopped. */
  readonly interrupted: FilePosition | undefined;
}

export class Pass {
  /** Undefined when planning without a database. */
  private readonly catalog: Catalog | undefined;
  private readonly mapper: Mapper;
  private readonly policy: Policy;
  private readonly inbox: ReadAhead;
  private readonly reader: StreamReader;
  /** The token after this pass's last commit. */
  private reached: Token;

  constructor(private readonly options: PassOptions) {
    const { stream, settings, state, reporter } = options;
    this.catalog = options.catalog === NO_CATALOG ? undefined : options.catalog;
    this.mapper = new Mapper(settings, this.catalog, reporter.warn, state, stream);
    this.policy = new Policy(settings, state.directives);
    this.inbox = new ReadAhead(options.inbox);
    this.reader = new StreamReader({ ...options, inbox: this.inbox }, this.mapper);
    this.reached = state.token;
  }

  async findWork(): Promise<Work> {
    const { findWork, state, target } = this.options;
    const work = await findWork({
      cursors: state.token.lanes,
      directives: state.directives,
      tables: this.mapper.tables,
      ledger: { read: (names) => this.readLedger(names) },
      sameContent: (file, applied) => this.reader.files.sameContent(file, applied),
    });
    if (!work.halt) await refuseFilesOfOtherStreams(target, { ...this.options, work });
    return work;
  }

  /** `all` is what waits in the whole stream, of which the pass applies the chosen part. */
  async apply(all: Work, chosen: Chosen): Promise<PassResult> {
    const { options, mapper, policy } = this;
    const { target, stream, settings, state, catalog, reporter, shouldStop, mustStop } = options;
    const { work } = chosen;
    const loads = options.fastPath.policyFor(work, catalog);
    const sendsAhead = (clean: number): boolean => options.sendingAhead.allows(clean, committer.uncommittedMs);
    const writer = await target.writer(stream, catalog, {
      ...writePolicy(settings, state, all, catalog, reporter),
      loads,
      // Splitting times each slice.
      sendsAhead: settings.onLongTransaction === "split" ? undefined : sendsAhead,
      rejectsChange: policy.rejectsChanges ? policy.rejectsChange : undefined,
    });
    const committer = this.committer(work, writer);
    const stages = this.stages(chosen, writer, committer);
    this.inbox.expect(work.lanes.flatMap((lane) => lane.files).sort(compareAcrossLanes));
    this.reader.files.rawReading = ({ name }) =>
      loads?.files.has(name) ? rawReading(name, mapper, writer, stages.commits) : undefined;

    const isOver = () => Boolean(mustStop?.() || (stages.batches.hasProgress && shouldStop?.()));
    const stop = await runPipeline(stages, isOver).finally(() => writer.close?.());
    if (stages.ddl?.endedWith(stop)) {
      const { followDdl } = await import("./ddl/index.ts");
      return await followDdl({ ...options, mapper, all, work, reached: this.reached }, stages.ddl);
    }
    const first = committer.interrupted;
    const interrupted = first && { file: first.position.origin.file.name, line: first.change.line };
    return { stop, waiting: waitingIn(stages), interrupted };
  }

  private stages({ work, newTables }: Chosen, writer: StreamWriter, committer: Committer): Stages {
    const { options, catalog, policy } = this;
    const { settings, state, clock, bufferBytes = BUFFER_BYTES } = options;
    const { rule, lanes: cursors } = state.token;
    const ruleState = rule?.name === settings.commit.rule ? rule.state : undefined;
    const unfoldedColumns = writer.unfoldedColumns?.bind(writer);
    const looseMapper = new Mapper(settings, undefined, () => undefined);
    return {
      lanes: this.reader.lanes(work, cursors, policy),
      ddl: options.target.query && new DdlWatch({ ...options, policy }),
      rows: new Rows(this.mapper, looseMapper, options.onControl),
      newTables,
      commits: commitPoints(settings.commit, { clock, catalog, state: ruleState, unfoldedColumns }, bufferBytes),
      faults: new Faults(policy, options.knownRejects),
      batches: new Batches(batchBytes(bufferBytes)),
      target: new WriteQueue(this.splitter(committer) ?? committer, 2 * batchBytes(bufferBytes)),
    };
  }

  private committer(work: Work, writer: StreamWriter): Committer {
    const { options, mapper, policy } = this;
    const { state, settings, clock, shouldStop = () => false } = options;
    const ruleName = settings.commit.rule;
    const onCommit = (committed: Committed) => {
      this.reached = committed.token;
      options.onCommit(committed);
    };
    return new Committer(state.token, work, { writer, mapper, policy, ruleName, clock, shouldStop, onCommit });
  }

  private splitter(committer: Committer): Splitter | undefined {
    const { settings, clock, splitAtMs, startedLate, reporter } = this.options;
    if (settings.onLongTransaction !== "split" || splitAtMs === undefined) return undefined;
    const { shouldStop = () => false, mustStop = () => false } = this.options;
    const deadline = { clock, splitAtMs, startedLate, shouldStop, mustStop };
    return new Splitter(committer, { ...deadline, rejectsChange: this.policy.rejectsChange, warn: reporter.warn });
  }

  /** A ledger that another runner has added to would hide files that this pass's token has not reached. */
  private async readLedger(files?: readonly string[]) {
    const { target, stream, state } = this.options;
    const entries = await target.readLedger(stream, files);
    if (entries.length > 0 && isAhead((await target.claim(stream, state.token.partition)).token, state.token)) {
      throw new Fenced(`another runner or an operator has moved the restart token of stream "${stream}"`);
    }
    return entries;
  }
}

/** Why lanes wait: for the source, or else for the commit rule. */
function waitingIn({ lanes: { waiting }, commits }: Stages): Waiting[] {
  const forRule = (commits.waiting ?? []).filter(({ lane }) => !waiting.some((other) => other.lane === lane));
  return [...waiting, ...forRule];
}
