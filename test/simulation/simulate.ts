// The real wake-up and engine, on simulated time and I/O: a faulty phase that must stay safe, then a healed one that
// must catch up.
import assert from "node:assert/strict";
import { Transient } from "../../lib/model/errors.ts";
import { isAhead } from "../../lib/model/token.ts";
import { partitionNames } from "../../lib/pipeline/partitions/owners.ts";
import { wake } from "../../lib/scheduler/wake.ts";
import { Bucket } from "./bucket.ts";
import { Chance } from "./chance.ts";
import { Checkpoints } from "./checkpoints.ts";
import type { Connection } from "./connection.ts";
import { Database, type Flaws } from "./database.ts";
import { Runner, type Weather } from "./runner.ts";
import { randomScenario } from "./scenario.ts";
import { Scheduler } from "./scheduler.ts";
import { RULES } from "./workload.ts";

const TICK_MS = 60_000;
/** Only every ninth seed is long. Short ones are several times cheaper, and their failures are easier to read. */
const LONG_EVERY = 9;
/** Well short of the hourly audit, which only a stream that has lost an event may need to catch up. */
const HEALED_TICKS = 30;
const AUDIT_TICKS = 60;

/** Throws if a promise is broken. Returns how often each fault struck, and every event logged. */
export async function simulate(seed: number, flaws?: Flaws) {
  const simulation = new Simulation(seed, flaws);
  try {
    await simulation.run();
  } catch (error) {
    error.message = `seed ${seed}: ${error.message}`;
    error.trace = simulation.trace;
    throw error;
  }
  return { faults: simulation.faults, trace: simulation.trace };
}

/** The seeds, from 1, whose scenario has a trait. Drawing a scenario costs far less than running it. */
export function* seedsWith(trait: (simulation: Simulation) => boolean, last: number) {
  for (let seed = 1; seed <= last; seed++) if (trait(new Simulation(seed))) yield seed;
}

class Simulation {
  readonly faults = new Map<string, number>();
  readonly trace: unknown[] = [];
  private readonly scheduler = new Scheduler();
  private readonly checkpoints = new Checkpoints();
  private readonly chance: Chance;
  private readonly faultyMs: number;
  private readonly database: Database;
  private readonly bucket: Bucket;
  readonly scenario;
  private readonly checker;
  private readonly weather: Weather;
  private readonly texts = new Map<string, string>();
  /** The messages of each FIFO group. A group that is being drained has a runner. */
  private readonly queues = new Map<string | undefined, { messages: (string | undefined)[]; isBusy: boolean }>();
  /** As last deployed. An invocation keeps the settings that it started with. */
  private settings;
  private deployment = 1;
  readonly changesParallel: boolean;
  /** No lane depends on another, so under `haltScope: "lane"` the others must finish beside a halted one. */
  readonly lanesStandApart: boolean;
  /** From when each connection's invocation may split a transaction. */
  private readonly splitsFromMs = new Map<Connection, number>();
  private runners = 0;
  private failure: unknown;

  constructor(seed: number, flaws?: Flaws) {
    const chance = new Chance(seed);
    this.chance = chance;
    const short = seed % LONG_EVERY !== 0;
    this.faultyMs = (short ? 2 : 5) * TICK_MS;
    const rule = RULES[seed % RULES.length];
    const sharedOdds = chance.pick([0, 0.1, 1]);
    this.scenario = randomScenario(chance, rule, {
      badRows: chance.odds(0.5),
      short,
      sharedOdds,
      mayOutlast: chance.odds(0.2),
      loadOdds: rule === "transaction-control" ? 0 : chance.pick([0, 0, 0.5, 1]),
    });
    this.changesParallel = rule !== "transaction-control" && chance.odds(0.4);
    const haltScope = chance.pick(["stream", "lane"]);
    this.lanesStandApart = haltScope === "lane" && sharedOdds === 0;
    this.settings = {
      ...this.scenario.settings,
      parallel: this.changesParallel ? chance.between(1, 3) : 1,
      parallelLoads: chance.between(1, 4),
      haltScope: flaws?.haltStopsEveryLane ? "stream" : haltScope,
    };
    this.checker = this.scenario.newChecker();
    this.database = new Database(flaws);
    this.database.afterCommit = (connection) =>
      this.checker.afterCommit(this.database, this.scheduler.now() >= this.splitsFromMs.get(connection));
    this.database.onRefused = (what) => this.weather.note(`${what} refused`);
    this.bucket = new Bucket(chance.pick([333, 1000, 1 << 16]));
    this.weather = {
      faultOdds: chance.pick(short ? [0.02, 0.06, 0.1] : [0.005, 0.02, 0.06]),
      slowestCallMs: chance.pick([20, 500, 4000]),
      note: (fault) => {
        this.faults.set(fault, (this.faults.get(fault) ?? 0) + 1);
        this.trace.push(fault);
      },
    };
  }

  async run() {
    let finished = false;
    this.trace.push(this.settings);
    for (const { files } of this.scenario.lanes) this.watch(this.produce(files));
    this.watch(this.play().then(() => (finished = true)));
    await this.scheduler.runUntil(() => finished || this.failure !== undefined);
    if (this.failure !== undefined) throw this.failure;
    this.checker.checkTotals(this.database);
  }

  private async play() {
    for (let elapsedMs = 0; elapsedMs < this.faultyMs; elapsedMs += TICK_MS) await this.tick();
    Object.assign(this.weather, { faultOdds: 0, slowestCallMs: 20 });
    const ticks = HEALED_TICKS + (this.faults.has("event lost") ? AUDIT_TICKS : 0);
    for (let tick = 0; tick < ticks && !this.isAtRest(); tick++) await this.tick();
    assert(
      this.isAtRest(),
      `the stream did not catch up: ${JSON.stringify(this.partitions.map((name) => [this.database.tokenOf(name).commit, this.checkpoints.items.get(name)]))}`,
    );
  }

  private get partitions() {
    return this.settings.parallel > 1 ? partitionNames(this.settings.parallel) : [undefined];
  }

  private isAtRest() {
    const checkpointed = this.partitions.every((partition) => {
      const checkpoint = this.checkpoints.items.get(partition);
      return checkpoint?.token.commit >= this.database.fence(partition).lastWritten && checkpoint.halt === undefined;
    });
    return this.runners === 0 && checkpointed && this.checker.isCaughtUp(this.database);
  }

  private async tick() {
    this.operate();
    if (this.changesParallel && this.weather.faultOdds > 0 && this.chance.odds(0.5)) {
      this.settings = { ...this.settings, parallel: this.chance.between(1, 3) };
      this.deployment++;
      this.weather.note("parallel changed");
    }
    this.enqueue(undefined);
    await this.scheduler.sleep(TICK_MS);
  }

  /** Does what each halt's message asks. The workload gives cause for no other. */
  private operate() {
    for (const [partition, { token }] of this.checkpoints.items) {
      assert(!isAhead(token, this.database.tokenOf(partition)), "the checkpoint is ahead of the target");
    }
    const halts = this.partitions.flatMap((partition) => {
      const { halt, lanes = {} } = this.checkpoints.items.get(partition) ?? {};
      return [halt, ...Object.values(lanes).map((lane) => lane.halt)].filter(Boolean);
    });
    const haltedLanes = halts.map(({ file }) => this.scenario.lanes.findIndex(({ name }) => file?.startsWith(name)));
    for (const halt of halts) {
      if (halt.lane !== undefined) this.weather.note("lane halted");
      if (halt.code === "no-progress") this.checkpoints.runRequests++;
      else if (halt.code !== "constraint") assert.fail(`a needless halt: ${JSON.stringify(halt)}`);
      else if (!this.lanesStandApart || this.checker.isCaughtUp(this.database, haltedLanes)) this.correct(halt);
    }
  }

  private correct({ file, line }: { file?: string; line?: number }) {
    const lines = this.texts.get(file).split("\n");
    const corrected = lines.with(line - 1, lines[line - 1].replace('"bad"', '"ok!"')).join("\n");
    if (corrected !== this.texts.get(file)) this.upload(file, corrected);
  }

  /** Only `sequence` promises to put up with files that land out of order, and not with a load that lands after a change. */
  private async produce(files: { name: string; text: string }[]) {
    const { chance, scheduler } = this;
    const waiting = [...files];
    while (waiting.length > 0) {
      if (chance.odds(0.6)) await scheduler.sleep(chance.between(0, this.faultyMs / files.length));
      const jumps = this.scenario.settings.order === "sequence" && chance.odds(0.3);
      const choices = waiting.filter(({ name }) => name.includes("LOAD")).length || waiting.length;
      const [{ name, text }] = waiting.splice(jumps ? chance.between(0, choices - 1) : 0, 1);
      this.upload(name, text);
      if (chance.odds(0.1))
        this.watch(scheduler.sleep(chance.between(0, TICK_MS)).then(() => this.upload(name, this.texts.get(name))));
    }
  }

  private upload(name: string, text: string) {
    this.trace.push(`upload ${name}`);
    this.texts.set(name, text);
    this.bucket.put(name, text, this.scheduler.now());
    const events = this.weather.faultOdds > 0 ? this.chance.pick([0, 1, 1, 2]) : 1;
    if (events !== 1) this.weather.note(events === 0 ? "event lost" : "event doubled");
    for (let sent = 0; sent < events; sent++) {
      this.watch(this.scheduler.sleep(this.chance.between(0, TICK_MS)).then(() => this.enqueue(name)));
    }
  }

  /** Every partition hears of every file. Its FIFO group gives it one runner, except when a fault gives it two. */
  private enqueue(key: string | undefined) {
    for (const partition of this.partitions) {
      const queue = this.queues.get(partition) ?? { messages: [], isBusy: false };
      this.queues.set(partition, queue);
      queue.messages.push(key);
      if (!queue.isBusy) this.watch(this.drain(partition, queue));
      if (this.weather.faultOdds > 0 && this.chance.odds(0.15)) {
        this.weather.note("two runners");
        this.invoke(partition, []);
      }
    }
  }

  private async drain(partition: string | undefined, queue) {
    queue.isBusy = true;
    while (queue.messages.length > 0) {
      const batch = queue.messages.splice(0, 10);
      // The handler drops the messages of a partition that is no longer deployed.
      if (!this.partitions.includes(partition)) continue;
      // The messages of an invocation that died or threw come again.
      if (
        !(await this.invoke(
          partition,
          batch.filter((key) => key !== undefined),
        ))
      )
        queue.messages.unshift(...batch);
    }
    queue.isBusy = false;
  }

  /** Resolves to true if the invocation took its messages off the queue. */
  private invoke(partition: string | undefined, hints: string[]) {
    const { scheduler, chance, weather, settings } = this;
    const timeoutMs = weather.faultOdds > 0 ? chance.pick([30_000, 900_000]) : 900_000;
    const runner = new Runner(scheduler, chance, weather, scheduler.now() + timeoutMs);
    const connect = () =>
      runner.wire("connect", () => {
        runner.connections.push(this.database.connect(runner.wire, connect));
        if (settings.onLongTransaction === "split") {
          this.splitsFromMs.set(runner.connections.at(-1), runner.deadlineMs - timeoutMs / 2);
        }
        return runner.connections.at(-1);
      });
    const woken = wake({
      stream: "simulated",
      settings,
      partition,
      inbox: this.bucket.inbox(runner.wire),
      checkpoints: this.checkpoints.store(runner.wire),
      connect,
      clock: scheduler,
      report: (event) => {
        this.trace.push(event);
        if (event.event === "run" && ["deadline", "fenced"].includes(event.outcome)) weather.note(event.outcome);
        if (event.event === "warning" && event.code === "transaction-split") weather.note("transaction split");
      },
      hints,
      deadlineMs: runner.deadlineMs,
      deployment: String(this.deployment),
      bufferBytes: chance.pick([1, 1500, undefined]),
    })
      .then(({ failure }) => {
        if (failure && !(failure instanceof Transient)) throw failure;
        return true;
      })
      .catch((error) => {
        if (!(error instanceof Transient)) this.failure ??= error;
      });
    this.runners++;
    Promise.race([woken, runner.died]).then(() => this.runners--);
    return Promise.race([woken, runner.lost]);
  }

  private watch(task: Promise<unknown>) {
    task.catch((error) => {
      this.failure ??= error;
    });
  }
}
