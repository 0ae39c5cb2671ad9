import type { Table } from "../model/row.ts";
import type { Fence } from "../model/token.ts";
import { Cascades } from "./cascades/index.ts";
import { PastActions } from "./cascades/past-actions.ts";
import { type Bookkeeping, Channel, type Predecessor } from "./channel.ts";
import type { Driver } from "./dialect.ts";
import type { TargetCatalog } from "./facts.ts";
import { Guesses } from "./planning/conflicts.ts";
import type { Planning, Transactions } from "./planning/plan.ts";
import { planWrites } from "./planning/planner.ts";
import { Applier, type ApplierParts, type Chunked, type Prepared } from "./running/applier.ts";
import { Hints } from "./running/hints.ts";
import { mustRun, plain } from "./session.ts";
import { keyReason, type Profile, profilesOf } from "./tables/profile.ts";
import type { ApplyPolicy, Failure, Progress, Staged, StreamWriter, TargetTransaction } from "./target.ts";

/** With fewer writes to each table than this, prepared statements cost less than planning set-based ones. */
const FEWEST_TO_FOLD = 5;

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
  protected readonly planning: Planning;
  readonly #hints = new Hints();
  readonly #cascades: Cascades;
  readonly #prepared = new WeakMap<Staged, Prepared>();
  #last: Predecessor | undefined;

  constructor(
    protected readonly driver: Driver,
    private readonly bookkeepingAfter: (fence: Fence) => Bookkeeping,
    protected readonly catalog: TargetCatalog,
    protected readonly policy: ApplyPolicy,
  ) {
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
    const { session } = this.driver;
    const channel = new Channel(this.driver, this.catalog, bookkeeping, this.#last);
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
      commit: (progress) => this.#commit(channel, bookkeeping, progress),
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

  #commit(channel: Channel, bookkeeping: Bookkeeping, progress: Progress): Promise<void> {
    const facts = this.planning.pastActions?.takeUnsaved();
    const send = () => {
      const statements = bookkeeping.saveProgress(
        facts ? { ...progress, facts: { ...progress.facts, ...facts } } : progress,
      );
      return { reply: channel.mustRun([...statements, plain("COMMIT")]) };
    };
    // COMMIT is never sent before the fence has been seen to hold.
    const sent = channel.opened ? Promise.resolve(send()) : channel.mustRun([]).then(send);
    const committed = sent.then(({ reply }) => reply);
    this.#last = { sent, committed };
    return committed;
  }
}
