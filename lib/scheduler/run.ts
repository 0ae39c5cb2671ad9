/** The part of a wake-up that needs the database. */

import type { Target } from "../apply/target.ts";
import { type History, homeLane, type Lane, type Work } from "../inbox/inbox.ts";
import { compareAcrossLanes } from "../inbox/order.ts";
import { describeHalt, Halt, type HaltDetails, TidegateError } from "../model/errors.ts";
import type { LogEvent, RunEvent } from "../model/events.ts";
import { isAhead, type Token } from "../model/token.ts";
import { NO_CATALOG, type RunResult } from "../pipeline/options.ts";
import { Run } from "../pipeline/run.ts";
import type { Checkpoint } from "../state/checkpoint.ts";
import { laneFacts, setLaneFacts } from "../state/lane-facts.ts";
import { readStream } from "../state/stream-checkpoint.ts";
import { conclude } from "./conclusion.ts";
import { keepsCrashing, neverFinishes, targetBehind } from "./halts.ts";
import type { Claimed, WakeOptions } from "./options.ts";
import type { Plan } from "./plan.ts";
import { failureAfter, isDue } from "./schedule.ts";
import { withCursors } from "./tallies.ts";
import { WorkFinder } from "./work.ts";

const SAVE_EVERY_MS = 1000;
const MOST_CRASHES = 3;
const MOST_STALLS = 2;
/** Time kept for the last commit, and then for rolling back and saving: at most this, and this share of the whole. */
const SOFT_MARGIN = { ms: 60_000, share: 0.25 };
const HARD_MARGIN = { ms: 20_000, share: 0.1 };
/** Time kept for committing part of a source transaction. */
const SPLIT_MARGIN = { ms: 15_000, share: 0.07 };

const firstFile = (lanes: readonly Lane[]): string | undefined =>
  lanes.flatMap((lane) => lane.files.slice(0, 1)).sort(compareAcrossLanes)[0]?.name;

export class ConnectedWake<T extends Target> {
  /** What is stored, or about to be. */
  checkpoint: Checkpoint;
  private crashes: number;
  private claimed: Claimed = { catalog: NO_CATALOG };
  private readonly finder: WorkFinder;
  /** The halts of the lanes that are not due another try. */
  private readonly untried = new Map<string, Halt>();
  private saving: Promise<void> | undefined;
  private savedMs: number;

  constructor(
    private readonly options: WakeOptions<T>,
    private readonly plan: Plan,
    startedMs: number,
    private readonly save: (checkpoint: Checkpoint) => Promise<void>,
  ) {
    const { checkpoint, prompted, named, listed } = plan;
    const nowMs = options.clock.now();
    this.savedMs = nowMs;
    this.finder = new WorkFinder(options, plan, startedMs);
    this.crashes = prompted ? Math.min(checkpoint.attempts, MOST_CRASHES - 1) : checkpoint.attempts;
    const backlogSinceMs = checkpoint.backlogSinceMs ?? (listed || named[0] ? (options.hintedMs ?? nowMs) : undefined);
    this.checkpoint = { ...checkpoint, attempts: this.crashes + 1, dueMs: nowMs, backlogSinceMs };
    for (const [name, { halt, retryMs }] of Object.entries(checkpoint.lanes)) {
      if (halt && !isDue(retryMs, nowMs)) this.untried.set(name, new Halt(halt));
    }
  }

  /** Leaves the checkpoint to save, also when it throws. Returns the run's last event to log. */
  async run(): Promise<RunEvent> {
    // A run that dies can say nothing, so it is counted before it starts.
    await this.save(this.checkpoint);
    const { clock, deadlineMs } = this.options;
    const startOf = ({ ms, share }: typeof SOFT_MARGIN) =>
      deadlineMs - Math.min(ms, (deadlineMs - clock.now()) * share);
    const [softMs, hardMs] = [startOf(SOFT_MARGIN), startOf(HARD_MARGIN)];
    try {
      const result = await new Run({
        ...this.options,
        attempts: Number.POSITIVE_INFINITY,
        connect: () => this.connect(),
        report: (event) => this.report(event),
        findWork: (history) => this.findWork(history),
        shouldStop: () => clock.now() >= softMs,
        mustStop: () => clock.now() >= hardMs,
        splitAtMs: startOf(SPLIT_MARGIN),
        onClaim: (token, claimed) => this.onClaim(token, claimed),
        onCommit: (token, { lagMs }) => this.advance(token, { lagMs, committedMs: clock.now() }),
      })
        .toEnd()
        .finally(() => this.saving);
      return await this.finish(result);
    } catch (error) {
      // Any other error is a bug, and counts as a crash.
      if (error instanceof TidegateError) this.checkpoint = { ...this.checkpoint, attempts: 0 };
      throw error;
    }
  }

  /** An audit also checks the fences of an earlier `parallel`, whose lost commits no runner would miss. */
  private async connect(): Promise<T> {
    const { connect, checkpoints, stream, partition, settings } = this.options;
    const { fences = [] } = this.plan.run === "audit" ? await readStream(checkpoints, stream) : {};
    const isRetired = (name: string | undefined) =>
      name === undefined ? partition !== undefined : partition === undefined || Number(name) > settings.parallel;
    const target = await connect();
    try {
      for (const fence of fences.filter((each) => isRetired(each.partition))) {
        const { token } = await target.claim(stream, fence.partition);
        if (isAhead(fence, token)) throw targetBehind(token, fence);
      }
      return target;
    } catch (error) {
      await target.close();
      throw error;
    }
  }

  /** A run retries until its deadline, and `status` should not have to wait that long for the reason. */
  private report(event: LogEvent): void {
    if (event.event === "retry") {
      const failure = failureAfter(this.checkpoint.failure, event.message, this.options.clock.now());
      this.checkpoint = { ...this.checkpoint, failure };
      this.saveSoon();
    }
    this.options.report(event);
  }

  private onClaim(token: Token, claimed: Claimed): void {
    this.claimed = claimed;
    if (isAhead(this.checkpoint.token, token)) throw targetBehind(token, this.checkpoint.token);
    if (isAhead(token, this.checkpoint.token)) this.advance(token);
  }

  private advance(token: Token, lastCommit?: Pick<Checkpoint, "lagMs" | "committedMs">): void {
    const { epoch, commit, partition } = token;
    const cleared = { halt: undefined, failure: undefined, outcome: undefined, attempts: 0, stalls: 0, stops: 0 };
    const halt = this.checkpoint.halt?.lane === undefined ? undefined : this.checkpoint.halt;
    this.checkpoint = { ...this.checkpoint, ...cleared, ...lastCommit, halt, token: { epoch, commit, partition } };
    this.crashes = 0;
    this.finder.isFresh = false;
    this.saveSoon(token);
  }

  private saveSoon(token?: Token): void {
    const nowMs = this.options.clock.now();
    if (this.saving || nowMs - this.savedMs < SAVE_EVERY_MS) return;
    this.savedMs = nowMs;
    if (token) this.checkpoint = { ...this.checkpoint, lanes: withCursors(this.checkpoint.lanes, token) };
    // The last save carries whatever this one fails to, and reports a fault that lasts.
    this.saving = this.save(this.checkpoint)
      .catch(() => undefined)
      .then(() => {
        this.saving = undefined;
      });
  }

  private async findWork(history: History): Promise<Work> {
    const { partition, takeOverCommand } = this.options;
    const work = await this.finder.find(history, this.claimed);
    if (this.crashes >= MOST_CRASHES) {
      const owners = laneFacts("owner", this.claimed.facts);
      const isTried = (lane: string) => (owners.get(lane) ?? partition) === partition && !this.untried.has(lane);
      const file = firstFile(work.lanes.filter((lane) => isTried(homeLane(lane))));
      // Nothing says which lane is at fault, so the whole partition stops.
      if (file !== undefined) throw keepsCrashing(file, this.crashes, takeOverCommand);
    }
    if (this.untried.size === 0 || (work.halt && !work.haltsByLane)) return work;
    return { ...work, haltsByLane: new Map([...(work.haltsByLane ?? []), ...this.untried]) };
  }

  private async finish(ran: RunResult): Promise<RunEvent> {
    const { settings, clock, checkpoints, stream } = this.options;
    // Time lost to faults says nothing of the files.
    const stalled = ran.summary.outcome === "deadline" && ran.summary.commits === 0 && ran.retries === 0;
    const stalls = stalled ? this.checkpoint.stalls + 1 : 0;
    const stuck = stalls >= MOST_STALLS ? await this.haltStalled(ran) : undefined;
    // The lanes beside a halted one have yet to be read.
    const outcome = stuck && stuck.lane === undefined ? "halted" : ran.summary.outcome;
    const result = { ...ran, halts: [...(stuck ? [stuck] : []), ...ran.halts], summary: { ...ran.summary, outcome } };

    const { finder, untried } = this;
    const before = this.plan.checkpoint.lanes;
    const paused = laneFacts("paused", this.claimed.facts);
    const finished = { result, listed: finder.listed, before, untried, paused, nowMs: clock.now() };
    const concluded = conclude(this.checkpoint, finished, settings);
    // The other runner may stop at any moment, and a fenced run's events are spent.
    if (outcome === "fenced" || this.hasHandedOver(result)) await checkpoints.requestRun(stream);
    this.checkpoint = {
      ...concluded,
      auditedMs: finder.auditedMs ?? concluded.auditedMs,
      // Keep the crash count one below the limit, so that the next crash halts again.
      attempts: this.crashes >= MOST_CRASHES && ran.halt ? MOST_CRASHES - 1 : 0,
      stalls: stuck?.lane === undefined ? stalls : 0,
    };
    return { ...result.summary, backlogFiles: concluded.backlogFiles + concluded.heldFiles };
  }

  /** Whether a lane turned out to be another partition's, which may not know. It does hear the event of a new lane. */
  private hasHandedOver({ othersLanes }: RunResult): boolean {
    const { checkpoint, named } = this.plan;
    const heard = new Set(named.map(({ path }) => path.lane));
    return othersLanes.some((name) => (checkpoint.lanes[name] ? !checkpoint.lanes[name].foreign : !heard.has(name)));
  }

  /** Keeps the halt in the target too, where `tidegate skip` looks for it. */
  private async haltStalled({ work, unfinished, halts }: RunResult): Promise<HaltDetails> {
    const { connect, stream, partition, settings, report, takeOverCommand } = this.options;
    const halted = new Set(halts.map(({ lane }) => lane));
    const lanes = (work?.lanes ?? []).filter(({ name }) => !halted.has(name));
    const { details } = neverFinishes(unfinished, firstFile(lanes), takeOverCommand);
    const stalled = lanes.find(({ files }) => files.some(({ name }) => name === details.file));
    const lane = settings.haltScope === "lane" ? stalled && homeLane(stalled) : undefined;
    const halt = { ...details, lane };
    const facts = setLaneFacts("halt", lane === undefined ? [] : [[lane, halt]]);
    const target = await connect();
    await target
      .saveHalt(stream, lane === undefined ? halt : undefined, facts, partition)
      .finally(() => target.close());
    report({ event: "halt", ...halt, message: describeHalt(halt) });
    return halt;
  }
}
