/** Applies source transactions together. If that fails, it bisects them until it finds the failing change. */
import { Halt, Outdated } from "../../model/errors.ts";
import type { Conflicts } from "../../model/events.ts";
import type { Row } from "../../model/row.ts";
import type { Cascades } from "../cascades/index.ts";
import type { Suspension } from "../cascades/suspension.ts";
import type { Channel } from "../channel.ts";
import { Guesses } from "../planning/conflicts.ts";
import type { Approach, Plan, Planning, Transactions } from "../planning/plan.ts";
import { planWrites } from "../planning/planner.ts";
import type { Profile } from "../tables/profile.ts";
import type { ApplyPolicy, Failure, Outcome } from "../target.ts";
import { type AttemptFailure, attempt } from "./attempt.ts";
import { Bisection } from "./bisection.ts";
import { explain, quotedCulprit } from "./blame.ts";
import type { Hints } from "./hints.ts";
import { Probe } from "./probe.ts";
import { applyAllBut } from "./rejecting.ts";

/** Enough for one change to correct all of its guesses. */
const MOST_CORRECTIONS = 4;
const EVERY_TABLE = { has: () => true };

/** Where bisection may cut, and then the length. Adjacent truncates are one statement, so they stay together. */
function cutPoints(transactions: Transactions): number[] {
  const joined = (at: number) =>
    transactions[at]?.[0]?.op === "truncate" && transactions[at - 1]?.at(-1)?.op === "truncate";
  return [...[...transactions.keys()].filter((at) => !joined(at)), transactions.length];
}

/** What was worked out for a batch ahead of time, on the guess that nothing fails. */
export interface Prepared {
  readonly suspension: Suspension | undefined;
  readonly plan: Plan | undefined;
  /** The plan with the suspension's checks, which saves a round trip. If it fails, they go apart to find the cause. */
  readonly withChecks: Plan | undefined;
}

/** What the chunks of one source transaction share. */
export interface Chunked {
  readonly suspension: Suspension | undefined;
  readonly actedOn: Map<string, boolean>;
  /** Its changes are checked as they come, rather than at its end. */
  readonly checksAtOnce: boolean;
  /** Sets `checksAtOnce` for the next time that it is read. */
  checkAtOnce(): void;
}

export interface ApplierParts {
  readonly channel: Channel;
  readonly planning: Planning;
  readonly hints: Hints;
  /** False if the last source transaction goes on in a later chunk. */
  readonly ends: boolean;
  readonly chunked: Chunked | undefined;
  readonly refused: Approach["refused"];
  readonly cascades: Cascades;
  readonly rejectsChange: ApplyPolicy["rejectsChange"];
}

type Attempt = Promise<AttemptFailure | undefined>;

/** Serves one batch or one chunk. */
export class Applier {
  readonly #guesses = new Guesses();
  readonly #failures: Failure[] = [];
  readonly #rejected = new Map<Row, Halt>();
  readonly #deletedFrom = new Set<Profile>();
  /** Set while one source transaction is written by several plans. */
  #actedOn: Chunked["actedOn"] | undefined;
  #conflicts = new Map<string, Conflicts>();
  private readonly channel: Channel;
  private readonly planning: Planning;
  private readonly hints: Hints;

  constructor(private readonly parts: ApplierParts) {
    this.channel = parts.channel;
    this.planning = parts.planning;
    this.hints = parts.hints;
    this.#actedOn = parts.chunked?.actedOn;
  }

  async apply(all: Transactions, prepared: Prepared, tolerate: (failure: Failure) => boolean): Promise<Outcome> {
    this.hints.cleanBatches++;
    const isDone = prepared.withChecks && !(await this.#attempt(prepared.withChecks));
    const failed = !isDone && (await this.#together(all, prepared));
    if (failed) await this.#stepDown(all, failed, tolerate);
    for (const parent of this.#deletedFrom) this.planning.pastActions?.noteDelete(parent);
    return { conflicts: this.#conflicts, failures: this.#failures, rejected: this.#rejected };
  }

  #approach(suspension: Suspension | undefined, how: Pick<Approach, "singly" | "careful" | "ends">): Approach {
    return { guesses: this.#guesses, suspension, refused: this.parts.refused, actedOn: this.#actedOn, ...how };
  }

  #suspend(transactions: Transactions, needed: boolean): Suspension | undefined {
    const { chunked, cascades } = this.parts;
    return chunked ? chunked.suspension : cascades.suspend(transactions, needed);
  }

  /** Keeps what `write` does only if it succeeds and leaves no orphan. Tries again with any action that was needed. */
  async #checked(suspension: Suspension | undefined, write: () => Attempt): Attempt {
    const { channel, chunked, ends } = this.parts;
    await suspension?.readOldValues(channel);
    for (;;) {
      const counted = structuredClone(this.#conflicts);
      channel.savepoint("checked");
      const failed = await write();
      const { needed = [], orphan } = (!failed && (await suspension?.check(channel, ends))) || {};
      if (!failed && !orphan && needed.length === 0) {
        channel.release("checked");
        return undefined;
      }
      channel.undo("checked");
      this.#conflicts = counted;
      if (needed.length === 0) return failed ?? orphan;
      for (const key of needed) suspension?.enforced.add(key);
      if (chunked) {
        for (const key of needed) this.parts.cascades.rememberAction(key);
        throw new Outdated(
          `a large source transaction is read again, since foreign key "${needed[0]?.name}" has to run for it`,
        );
      }
    }
  }

  async #stepDown(all: Transactions, failed: AttemptFailure, tolerate: (failure: Failure) => boolean): Promise<void> {
    const { rejectsChange } = this.parts;
    for await (const [from, to] of this.#bisect(all, failed, (some) => this.#together(some))) {
      for (let transaction = from; transaction < to; transaction++) {
        const rows = all[transaction] ?? [];
        const halt = await (rejectsChange ? this.#allBut(rows, failed, rejectsChange) : this.#rowByRow(rows));
        if (!halt) continue;
        if (halt.details.code === "target" || this.#failures.length === 0) await this.channel.checkCatalog();
        const failure = { transaction, halt };
        this.#failures.push(failure);
        if (!tolerate(failure)) return;
        this.#guesses.removed.clear();
      }
    }
  }

  /** Applies what it can of `all`, which has just failed whole. Yields each range that has to be applied alone. */
  async *#bisect(all: Transactions, first: AttemptFailure, apply: (some: Transactions) => Attempt) {
    const starts = cutPoints(all);
    const bisection = new Bisection(starts.length - 1);
    const slice = (from: number, to: number) => all.slice(starts[from], starts[to]);
    const suspect = ({ row }: AttemptFailure) => {
      for (let at = bisection.from; row && at < bisection.to; at++) {
        if (slice(at, at + 1).some((rows) => rows.includes(row))) return at;
      }
      return undefined;
    };
    bisection.retreat(suspect(first));
    while (!bisection.done) {
      if (bisection.isolated) yield [starts[bisection.from] ?? 0, starts[bisection.to] ?? 0] as const;
      const failed = bisection.isolated ? undefined : await apply(slice(bisection.from, bisection.to));
      if (failed) bisection.retreat(suspect(failed));
      else bisection.advance();
    }
  }

  #together(transactions: Transactions, prepared?: Prepared): Attempt {
    const suspension = prepared ? prepared.suspension : this.#suspend(transactions, false);
    const write = () => this.#folded(transactions, suspension, suspension?.enforced.size ? undefined : prepared?.plan);
    return suspension ? this.#checked(suspension, write) : write();
  }

  /** Folds what it can. After a failure it looks the keys up, and then gives up folding table by table. */
  async #folded(
    transactions: Transactions,
    suspension: Suspension | undefined,
    ready: Plan | undefined,
    ends = this.parts.ends,
  ): Attempt {
    const { conflicting, unfolded } = this.hints;
    const culprits = new Set<Profile>();
    const singly = { has: (profile: Profile) => culprits.has(profile) || unfolded.has(profile) };
    const approach = this.#approach(suspension, { singly, careful: false, ends });
    const stale = conflicting.size > 0 && (await this.#probe(transactions, (profile) => conflicting.has(profile)));
    let failed = await this.#attempt((!stale && ready) || planWrites(this.planning, transactions, approach));
    if (!failed) return undefined;
    const careful = { ...approach, careful: true };
    if (await this.#probe(transactions, () => true)) failed = await this.#correcting(transactions, careful);
    else if (failed.wrong) failed = await this.#correcting(transactions, careful, failed);
    while (failed?.table) {
      culprits.add(failed.table);
      failed = await this.#correcting(transactions, careful);
    }
    if (failed) return failed;
    for (const profile of culprits) {
      this.hints.stopFolding(profile);
      this.planning.wentSingly(profile, () => "some of its changes went through only in source order");
    }
    return undefined;
  }

  /** The last resort for one source transaction: undefined if it is applied, or else why none of it is. */
  async #rowByRow(rows: readonly Row[]): Promise<Halt | undefined> {
    const suspension = this.#suspend([rows], true);
    const write = async () => (await this.#inOrder(rows, suspension)) ?? (await this.#checkDeferred());
    const failed = await this.#checked(suspension, write);
    return failed && explain(failed, rows, this.channel, this.planning);
  }

  /** The same, leaving out the changes that fail. */
  async #allBut(
    rows: readonly Row[],
    first: AttemptFailure,
    rejects: (halt: Halt) => boolean,
  ): Promise<Halt | undefined> {
    const { channel, planning, chunked } = this.parts;
    this.#actedOn ??= new Map();
    const outcome = await applyAllBut(rows, {
      rejects,
      checksAtOnce: chunked?.checksAtOnce === true,
      beforeRetry: () => {
        chunked?.checkAtOnce();
        if (chunked)
          throw new Outdated("a large source transaction is read again, to find the changes that break a constraint");
      },
      suspend: (some) => this.#suspend([some], true),
      checked: (suspension, write) =>
        this.#checked(suspension, async () => (await write()) ?? (await this.#checkDeferred())),
      bisect: (each, apply) => this.#bisect(each, first, apply),
      together: (some, suspension, ends) => this.#folded([some], suspension, undefined, ends),
      alone: (some, suspension, ends) =>
        this.#correcting([some], this.#approach(suspension, { singly: EVERY_TABLE, careful: true, ends })),
      explain: (failed, some) => {
        this.#guesses.removed.clear();
        return explain(failed, some, channel, planning);
      },
      culprit: ({ row, error }, some) => row ?? (error && quotedCulprit(error, some, planning)),
    });
    this.#actedOn = chunked?.actedOn;
    if (outcome instanceof Halt) return outcome;
    if (outcome.size > 0 && this.#rejected.size === 0) await channel.checkCatalog();
    for (const [row, halt] of outcome) this.#rejected.set(row, halt);
    return undefined;
  }

  /** In source order with every guess proved, the first error is the true one. Only wrong guesses need bisection. */
  async #inOrder(rows: readonly Row[], suspension: Suspension | undefined): Attempt {
    const approach = this.#approach(suspension, { singly: EVERY_TABLE, careful: true, ends: false });
    const first = await this.#correcting([rows], approach);
    if (!first?.wrong) return first;
    const each = rows.map((row) => [row]);
    const apply = (some: Transactions) => this.#correcting([some.flat()], approach);
    for await (const [from, to] of this.#bisect(each, first, apply)) {
      const failed = await apply(each.slice(from, to));
      if (failed) return failed;
    }
    return undefined;
  }

  async #checkDeferred(): Attempt {
    if (!this.parts.ends || !this.planning.deferrable) return undefined;
    const approach = this.#approach(undefined, { singly: EVERY_TABLE, careful: true, ends: true });
    return this.#attempt(planWrites(this.planning, [], approach));
  }

  /** Tries again while row counts show guesses to be wrong, as they are after a cascade or in a table with no key. */
  async #correcting(transactions: Transactions, approach: Approach, known?: AttemptFailure): Attempt {
    const run = () => this.#attempt(planWrites(this.planning, transactions, approach));
    let failed = known ?? (await run());
    for (let round = 0; failed?.wrong && round < MOST_CORRECTIONS; round++) {
      for (const { write, found } of failed.wrong) write.guess?.set(write.row, found);
      failed = await run();
    }
    return failed;
  }

  async #attempt(plan: Plan): Attempt {
    const failed = await attempt(this.channel, this.planning.dialect, plan, this.#conflicts);
    if (failed || this.#conflicts.size > 0) this.hints.cleanBatches = 0;
    if (!failed) for (const parent of plan.deletedFrom) this.#deletedFrom.add(parent);
    const earlier = failed ? undefined : this.#actedOn;
    for (const [family, moves] of plan.actedOn) earlier?.set(family, moves || earlier.get(family) === true);
    return failed;
  }

  /** Returns whether any guess changed. A key that the database cannot read fails again when it is written. */
  async #probe(transactions: Transactions, wanted: (profile: Profile) => boolean): Promise<boolean> {
    const probe = new Probe(this.planning, transactions, wanted);
    if (probe.statements.length === 0) return false;
    const { results, error } = await this.channel.explore(probe.statements);
    if (error) return false;
    const changed = probe.learn(results, this.#guesses);
    for (const profile of probe.tables) {
      if (probe.conflicting.has(profile)) this.hints.conflicting.add(profile);
      else this.hints.conflicting.delete(profile);
    }
    return changed;
  }
}
