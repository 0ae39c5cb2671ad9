/** A run of one partition: connects, makes a pass over the files, and after any fault starts again from the stored token. */
import type { FactChanges, StreamState, Target } from "../apply/target.ts";
import type { ControlEntry, Rejection } from "../commit/transaction.ts";
import {
  AheadRefused,
  describeHalt,
  Fenced,
  Halt,
  type HaltCode,
  type HaltDetails,
  Transient,
} from "../model/errors.ts";
import type { RunOutcome } from "../model/events.ts";
import type { Catalog } from "../model/row.ts";
import { idOf } from "./faults.ts";
import { FastPath } from "./loads/fast-path.ts";
import type { RunOptions, RunResult } from "./options.ts";
import { LaneChoice } from "./partitions/lane-choice.ts";
import { Pass, type PassResult } from "./pass.ts";
import { Reporter } from "./reporter.ts";
import { Retries } from "./retries.ts";
import { RunSummary } from "./summary.ts";
import type { Committed } from "./write/committer.ts";
import { SendingAhead } from "./write/sending-ahead.ts";

const FIXED_BY_DDL: readonly HaltCode[] = ["unknown-table", "unknown-column", "bad-value"];

type Ending = { readonly outcome: RunOutcome } & Partial<Pick<RunResult, "halt" | "waiting" | "unfinished">>;

/** A method that gives no `Ending` asks for another pass. The run's caller logs the summary. */
export class Run<T extends Target> {
  private readonly reporter: Reporter;
  private readonly summary: RunSummary;
  private readonly retries: Retries;
  private readonly lanes: LaneChoice;
  private readonly fastPath: FastPath;
  private readonly knownRejects = new Map<string, Rejection>();
  private readonly sendingAhead = new SendingAhead();

  constructor(private readonly options: RunOptions<T>) {
    this.reporter = new Reporter(options.report);
    this.summary = new RunSummary(options);
    this.retries = new Retries(options);
    this.lanes = new LaneChoice(options);
    this.fastPath = new FastPath(options.settings);
  }

  async toEnd(): Promise<RunResult> {
    let ending: Ending | undefined;
    while (ending === undefined) ending = await this.onOneConnection().catch((error) => this.afterFault(error));
    return this.resultOf(ending);
  }

  private async onOneConnection(): Promise<Ending> {
    const { connect, stream, partition, settings } = this.options;
    const target = await connect();
    try {
      for (;;) {
        const state = await target.claim(stream, partition);
        if (state.token.commit !== this.summary.token.commit) this.retries.reset();
        this.summary.token = state.token;
        const catalog = await target.readCatalog(settings.schemas);
        const ending = await this.pass(target, state, catalog).catch((error) =>
          error instanceof Halt ? this.afterHalt(error, target, state, catalog) : Promise.reject(error),
        );
        if (ending) return ending;
      }
    } finally {
      await target.close();
    }
  }

  private async pass(target: T, state: StreamState, catalog: Catalog): Promise<Ending | undefined> {
    const { options, reporter, fastPath, sendingAhead, knownRejects, onCommit, onControl } = this;
    options.onClaim?.(state.token, { facts: state.facts, catalog });
    if (state.paused) return { outcome: "paused" };
    const startedLate = this.summary.sums.commits + this.retries.count > 0;
    const ofRun = { reporter, fastPath, sendingAhead, knownRejects, startedLate, onCommit, onControl };
    const pass = new Pass({ ...options, ...ofRun, target, state, catalog });
    const all = await pass.findWork();
    const chosen = await this.lanes.choose(all, target, state, catalog);
    if (chosen === undefined) return undefined;
    this.summary.startPass(chosen.own);
    if (chosen.work.halt) throw chosen.work.halt;
    return await this.afterPass(await pass.apply(all, chosen), target, state);
  }

  private async afterPass(result: PassResult, target: T, state: StreamState): Promise<Ending | undefined> {
    const { stop, waiting, interrupted } = result;
    switch (stop.cause) {
      case "halt":
        throw stop.halt;
      case "reread":
        if (stop.reject) this.knownRejects.set(idOf(stop.reject.first), stop.reject.rejection);
        return undefined;
      case "deadline":
        if (this.lanes.halts.size > 0) await this.saveHalts(target, undefined, this.lanes.haltFacts(state, false));
        return { outcome: "deadline", unfinished: interrupted };
      case "endOfInput": {
        const facts = this.lanes.haltFacts(state, true);
        if (state.halt || Object.keys(facts).length > 0) await this.saveHalts(target, undefined, facts);
        return { outcome: waiting.length > 0 ? "waiting" : "caught-up", waiting };
      }
    }
  }

  private async afterHalt(found: Halt, target: T, state: StreamState, catalog: Catalog): Promise<Ending | undefined> {
    const halt = (await this.unlessFixed(found, target, catalog))?.details;
    if (halt === undefined || (target.reassign && this.lanes.haltLaneOf(halt, this.summary.work))) return undefined;
    const details = { ...halt, sensitive: this.options.settings.logValues ? halt.sensitive : undefined };
    await this.saveHalts(target, details, this.lanes.haltFacts(state, false));
    return { outcome: "halted", halt: details };
  }

  private async afterFault(error: unknown): Promise<Ending | undefined> {
    if (error instanceof Halt) return { outcome: "halted", halt: { ...error.details, sensitive: undefined } };
    if (error instanceof Fenced) {
      // A partition is also fenced when it gains or loses a lane, and then it goes on with those that it has.
      const goesOn = this.options.partition && !this.lanes.isSuperseded && !this.options.shouldStop?.();
      return goesOn ? undefined : { outcome: "fenced" };
    }
    if (error instanceof Transient) await this.retries.waitAfter(error);
    else if (!(error instanceof AheadRefused)) throw error;
    else if (error.loadFiles) this.fastPath.refuse([...error.loadFiles]);
    else this.sendingAhead.backOff();
    return undefined;
  }

  /** Undefined if the target has changed in a way that may clear the halt. */
  private async unlessFixed(halt: Halt, target: T, { version }: Catalog): Promise<Halt | undefined> {
    const { settings, mend: evolveSchema } = this.options;
    if (!FIXED_BY_DDL.includes(halt.details.code)) return halt;
    if ((await target.readCatalog(settings.schemas)).version !== version) return undefined;
    try {
      return (await evolveSchema?.(halt, target)) ? undefined : halt;
    } catch (error) {
      if (error instanceof Halt) return error;
      throw error;
    }
  }

  private saveHalts(target: T, halt: HaltDetails | undefined, ofLanes: FactChanges): Promise<void> {
    return target.saveHalt(this.options.stream, halt, ofLanes, this.options.partition);
  }

  private resultOf({ outcome, halt, waiting = [], unfinished }: Ending): RunResult {
    const { report } = this.options;
    const { othersLanes } = this.lanes;
    const { token, work } = this.summary;
    const halts = [...(halt ? [halt] : []), ...this.lanes.halts.values()];
    for (const reason of waiting) report({ event: "waiting", ...reason });
    for (const each of halts) report({ event: "halt", ...each, message: describeHalt(each) });
    const onlyLanesHalted = halts.length > 0 && (outcome === "caught-up" || outcome === "waiting");
    const { summary, backlog } = this.summary.finish(onlyLanesHalted ? "halted" : outcome);
    const retries = this.retries.count;
    return { summary, token, halt: halts[0], halts, othersLanes, waiting, work, unfinished, backlog, retries };
  }

  private readonly onCommit = (committed: Committed): void => {
    this.retries.reset();
    this.summary.addCommit(committed);
  };

  private readonly onControl = (entry: ControlEntry): void => {
    if (this.reporter.control(entry)) this.summary.sums.controls++;
  };
}
