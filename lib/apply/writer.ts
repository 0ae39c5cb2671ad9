import type { Table } from "../model/row.ts";
import type { Fence } from "../model/token.ts";
import { AheadChannel } from "./ahead.ts";
import { Cascades } from "./cascades/index.ts";
import { PastActions } from "./cascades/past-actions.ts";
import { type Bookkeeping, Channel } from "./channel.ts";
import type { Driver } from "./dialect.ts";
import type { TargetCatalog } from "./facts.ts";
import { Guesses } from "./planning/conflicts.ts";
import type { Plan, Planning, Transactions } from "./planning/plan.ts";
import { planWrites } from "./planning/planner.ts";
import { Applier, type ApplierParts, type Chunked, type Prepared } from "./running/applier.ts";
import { catalogCheck } from "./running/attempt.ts";
import { Hints } from "./running/hints.ts";
import { mustRun } from "./session.ts";
import { keyReason, type Profile, profilesOf } from "./tables/profile.ts";
import type { ApplyPolicy, Failure, Outcome, Progress, Staged, StreamWriter, TargetTransaction } from "./target.ts";

/** With fewer writes to each table than this, prepared statements cost less than planning set-based ones. */
const FEWEST_TO_FOLD = 5;
/** Enough to keep the database busy during a pause of the garbage collector. */
const COMMITS_AHEAD = 8;

const NO_FAULTS: Outcome = { conflicts: new Map(), failures: [] };

function reporter(policy: ApplyPolicy): Planning["wentSingly"] {
  const told = new Set<Profile>();
  return (profile, why) => {
    const reason = told.has(profile) ? undefined : why();
    if (!reason) return;
    told.add(profile);
    policy.rowByRow(profile.name, reason);
  };
}

export class Writer implements StreamWriter {
  readonly commitsAhead: number;
  protected readonly planning: Planning;
  readonly #hints = new Hints();
  readonly #cascades: Cascades;
  readonly #prepared = new WeakMap<Staged, Prepared>();
  #last: Channel | undefined;

  constructor(
    protected readonly driver: Driver,
    private readonly bookkeepingAfter: (fence: Fence) => Bookkeeping,
    protected readonly catalog: TargetCatalog,
    protected readonly policy: ApplyPolicy,
  ) {
    this.commitsAhead = driver.dialect.ahead && policy.sendsAhead ? COMMITS_AHEAD : 0;
    this.planning = {
      dialect: driver.dialect,
      profiles: profilesOf(catalog, policy.constraints),
      onConflict: policy.onConflict,
      fewestToFold: policy.fewestToFold ?? FEWEST_TO_FOLD,
      deferrable: catalog.deferrable,
      deferrableTriggers: catalog.tables.some(({ triggers }) => triggers.some(({ deferrable }) => deferrable)),
      cascades: policy.cascades,
      severalLanes: policy.severalLanes === true,
      pastActions: new PastActions(policy),
      wentSingly: reporter(policy),
    };
    this.#cascades = new Cascades(catalog, driver.dialect.set, policy);
  }

  unfoldedColumns(table: Table): readonly number[] | "all" {
    // A table that the stream has yet to create is not from the catalog.
    if (!("triggers" in table)) return [];
    const profile = this.planning.profiles(table);
    if (profile.firedBy.has("update") || keyReason(profile)) return "all";
    return [...profile.pinned].filter((column) => !table.key.includes(column));
  }

  stage(transactions: Transactions): Staged {
    const staged = { transactions };
    const { conflicting, unfolded } = this.#hints;
    const suspension = this.#cascades.suspend(transactions, false);
    const approach = { guesses: new Guesses(), singly: unfolded, careful: false, ends: true, suspension };
    const plan = conflicting.size === 0 ? planWrites(this.planning, transactions, approach) : undefined;
    this.#prepared.set(staged, { suspension, plan, withChecks: plan && suspension?.withChecks(plan) });
    return staged;
  }

  begin(fence: Fence): TargetTransaction & { readonly channel: Channel } {
    const bookkeeping = this.bookkeepingAfter(fence);
    const { session, dialect } = this.driver;
    const parts = [this.driver, this.catalog, bookkeeping, this.#last] as const;
    const channel =
      dialect.ahead && this.commitsAhead > 0 ? new AheadChannel(dialect.ahead, ...parts) : new Channel(...parts);
    let chunked: Chunked | undefined;
    const endChunks = (keep: boolean) => {
      if (chunked && keep) channel.release("chunks");
      else if (chunked) channel.undo("chunks");
      chunked = undefined;
    };
    return {
      channel,
      apply: (staged, tolerate) => this.#apply(staged, { channel, ends: true, chunked: undefined }, tolerate),
      applyChunk: async (staged, last) => {
        if (!chunked) channel.savepoint("chunks");
        chunked ??= this.#startChunks(staged);
        const outcome = await this.#apply(
          staged,
          { channel, ends: last || chunked.checksAtOnce, chunked },
          () => false,
        );
        if (last || outcome.failures.length > 0) endChunks(outcome.failures.length === 0);
        return outcome;
      },
      undoChunks: async () => endChunks(false),
      keepRejects: (rejects) => channel.mustRun(bookkeeping.keepRejects(rejects)),
      dropRejects: (id) => channel.mustRun(bookkeeping.dropRejects(id)),
      hold: () => channel.mustRun([]),
      commit: (progress) => this.#commit(channel, progress),
      rollback: async () => {
        if (channel.opened) await mustRun(session, [{ sql: "ROLLBACK" }]);
      },
    };
  }

  #startChunks({ transactions }: Staged): Chunked {
    const { checkedAtOnce } = this.policy;
    const first = transactions[0]?.[0];
    const id = `${first?.change.end} ${first?.file}`;
    const checksAtOnce = checkedAtOnce?.has(id) === true;
    const suspension = checksAtOnce ? undefined : this.#cascades.suspendChunks();
    return { suspension, actedOn: new Map(), checksAtOnce, checkAtOnce: () => checkedAtOnce?.add(id) };
  }

  #apply(
    staged: Staged,
    parts: Pick<ApplierParts, "channel" | "ends" | "chunked">,
    tolerate: (failure: Failure) => boolean,
  ) {
    const { transactions } = staged;
    const { channel, ends, chunked } = parts;
    const prepared = this.#prepared.get(staged);
    this.#prepared.delete(staged);
    const refused = this.#cascades.admit(transactions);
    const suspension = chunked ? chunked.suspension?.add(transactions) : prepared?.suspension;
    // The plan was made for whole transactions, with nothing known of earlier chunks.
    const fitsChunk =
      (ends || !this.catalog.deferrable) &&
      !chunked?.actedOn.size &&
      !chunked?.checksAtOnce &&
      (!suspension?.size || prepared?.suspension);
    const plan = fitsChunk && refused.size === 0 ? prepared?.plan : undefined;
    const withChecks = plan && !chunked && this.#hints.conflicting.size === 0 ? prepared?.withChecks : undefined;
    this.#hints.nextBatch();
    const checked = suspension ? withChecks : plan;
    if (checked && channel instanceof AheadChannel && this.#maySendAhead(checked, channel))
      return this.#sendAhead(checked, transactions, channel);
    const applier = new Applier({
      channel,
      ends,
      chunked,
      planning: this.planning,
      hints: this.#hints,
      cascades: this.#cascades,
      rejectsChange: this.policy.rejectsChange,
      refused: refused.size > 0 ? refused : undefined,
    });
    return applier.apply(transactions, { suspension, plan, withChecks }, tolerate);
  }

  /** A delete that is free to find nothing has no count to expect. */
  #maySendAhead({ doomed, statements }: Plan, { takesBatch }: AheadChannel): boolean {
    const { cleanBatches, conflicting } = this.#hints;
    if (!takesBatch || doomed || conflicting.size > 0 || !this.policy.sendsAhead?.(cleanBatches)) return false;
    return statements.every(({ shortfall }) => shortfall !== "ignore");
  }

  #sendAhead(plan: Plan, transactions: Transactions, channel: AheadChannel): Promise<Outcome> {
    for (const parent of plan.deletedFrom) this.planning.pastActions?.noteDelete(parent);
    const check = { statement: catalogCheck(this.driver.dialect, plan), expect: 1 };
    const rows = transactions.reduce((sum, { length }) => sum + length, 0);
    return channel.write([...plan.statements, check], rows).then(() => NO_FAULTS);
  }

  #commit(channel: Channel, progress: Progress): Promise<void> {
    const facts = this.planning.pastActions?.takeUnsaved();
    this.#last = channel;
    return channel.commit(facts ? { ...progress, facts: { ...progress.facts, ...facts } } : progress);
  }
}
