/** Decides which writes go together and which keep their place. Pure. */
import { ActionGuard } from "../cascades/action-guard.ts";
import { fingerprintOf } from "../keys.ts";
import type { Profile } from "../tables/profile.ts";
import { Resolver, type Write } from "./conflicts.ts";
import { canFold, firingReason, triggersFiredBy, unfoldableReason } from "./foldable.ts";
import type { Approach, Plan, Planning, Transactions } from "./plan.ts";
import { Segment } from "./segment.ts";
import { deletes, setWrites } from "./set-writes.ts";
import { type Planned, SingleWrites } from "./single-writes.ts";

export function planWrites(planning: Planning, transactions: Transactions, approach: Approach): Plan {
  const planner = new Planner(planning, approach);
  const guard = new ActionGuard(planning, approach, transactions);
  const resolver = new Resolver(approach.guesses, planning.onConflict, (given) => {
    const write = approach.suspension?.adapt(given) ?? given;
    for (const lookup of guard.before(write)) planner.add(lookup);
    planner.add(write);
  });
  const tables = new Set<Profile>();
  const finish = (doomed?: Plan["doomed"]): Plan => ({
    statements: planner.finish(approach.ends && !doomed),
    tables,
    usesForeignKeys: planner.usesForeignKeys,
    conflicts: resolver.conflicts,
    actedOn: guard.actedOn,
    deletedFrom: guard.deletedFrom,
    doomed,
  });
  for (const rows of transactions) {
    planner.startTransaction();
    guard.startTransaction();
    for (const row of rows) {
      const profile = planning.profiles(row.table);
      if (!tables.has(profile)) tables.add(profile);
      const halt = approach.refused?.get(row) ?? resolver.resolve(row, profile);
      if (halt) return finish({ row, halt });
    }
  }
  return finish();
}

class Planner {
  usesForeignKeys = false;
  readonly #statements: Planned[] = [];
  readonly #singles: SingleWrites;
  /** By component. */
  readonly #open = new Map<string, Segment>();
  #truncates: Write[] = [];
  readonly #emptied = new Set<Profile>();
  /** A deferred trigger is waiting, and has to see the end of its own source transaction. */
  #triggerWaits = false;
  #foreignKeys: Profile["foreignKeys"] = "on";

  constructor(
    private readonly planning: Planning,
    private readonly approach: Approach,
  ) {
    this.#singles = new SingleWrites(planning.dialect, approach.careful, this.#statements);
  }

  startTransaction(): void {
    if (!this.#triggerWaits) return;
    this.#flushAll();
    this.#checkDeferred();
  }

  add(write: Write): void {
    this.usesForeignKeys ||= write.profile.foreignKeys === "on";
    if (write.op !== "present" && write.op !== "absent") this.#setForeignKeys(write.profile.foreignKeys);
    if (write.op === "truncate") {
      const { triggers, cascadeTriggers, component } = write.profile;
      if (triggers.length + cascadeTriggers.length > 0) this.#flushSegments();
      else this.#flush(component);
      this.#truncates.push(write);
      return;
    }
    this.#flushTruncates();
    const triggers = triggersFiredBy(write);
    if (triggers) {
      this.#flushAll();
      this.#triggerWaits ||= triggers.some((trigger) => trigger.deferrable);
      this.#asUserCode(() => this.#single(write, () => firingReason(write)));
    } else if (this.approach.singly.has(write.profile)) {
      this.#flush(write.profile.component);
      this.#singles.add(write);
    } else if (!this.#fold(write)) {
      this.#flush(write.profile.component);
      this.#single(write, () => unfoldableReason(write));
    }
  }

  finish(check: boolean): Planned[] {
    this.#flushAll();
    this.#setForeignKeys("on");
    if (check) this.#checkDeferred();
    return this.#statements;
  }

  #setForeignKeys(wanted: Profile["foreignKeys"]): void {
    if (wanted === undefined || wanted === this.#foreignKeys) return;
    this.#flushAll();
    this.#foreignKeys = wanted;
    const { enter, leave } = this.planning.dialect.withoutForeignKeys;
    this.#statements.push({ statement: wanted === "off" ? enter : leave });
  }

  /** Adds statements that run users' code, under the settings that such code expects. */
  #asUserCode(add: () => void): void {
    const toggle = this.planning.dialect.forUserCode;
    const statements = this.#statements;
    if (!toggle) {
      add();
      return;
    }
    if (statements.at(-1)?.statement === toggle.leave) statements.pop();
    else statements.push({ statement: toggle.enter });
    const from = statements.length;
    add();
    // Under those settings, a plan that was prepared while the table was small would go on scanning it as it grows.
    for (const planned of statements.splice(from)) {
      const keepsPlan = planned.write?.op === "insert" && planned.expect !== 0;
      statements.push(keepsPlan ? planned : { ...planned, statement: { ...planned.statement, prepare: false } });
    }
    statements.push({ statement: toggle.leave });
  }

  #fold(write: Write): boolean {
    const { profile } = write;
    const key = fingerprintOf(profile.table, profile.table.key, write.where);
    if (!canFold(write, key)) return false;
    if (this.#open.get(profile.component)?.add(write, key)) return true;
    this.#flush(profile.component);
    const segment = new Segment();
    this.#open.set(profile.component, segment);
    return segment.add(write, key);
  }

  #single(write: Write, why: () => string | undefined): void {
    this.#singles.add(write);
    this.planning.wentSingly(write.profile, why);
  }

  #flush(component: string): void {
    const segment = this.#open.get(component);
    if (!segment) return;
    this.#open.delete(component);
    const { dialect, fewestToFold } = this.planning;
    if (segment.writes.length < fewestToFold * segment.folds.size) {
      for (const write of segment.writes) this.#singles.add(write);
      return;
    }
    for (const planned of setWrites(dialect.set, segment.folds.values())) this.#statements.push(planned);
    for (const run of segment.tail) {
      if (run[0] && run.length >= fewestToFold) this.#statements.push(...deletes(dialect.set, run[0].profile, run));
      else for (const write of run) this.#singles.add(write);
    }
  }

  #flushAll(): void {
    this.#flushSegments();
    this.#flushTruncates();
  }

  #flushSegments(): void {
    for (const component of this.#open.keys()) this.#flush(component);
  }

  #flushTruncates(): void {
    const [write] = this.#truncates;
    if (!write) return;
    const { dialect } = this.planning;
    const tables = [...new Set(this.#truncates.map((each) => each.profile.table))];
    const before = (dialect.beforeTruncate?.(tables) ?? []).map((statement) => ({ statement }));
    const again = tables.length === 1 ? this.#emptyAgain(write.profile) : undefined;
    const add = () =>
      this.#statements.push(
        ...before,
        again ?? { statement: dialect.row.truncate(tables), profile: write.profile, write },
      );
    if (tables.some(({ triggers }) => triggers.length > 0)) this.#asUserCode(add);
    else add();
    this.#truncates = [];
  }

  /** A table that this plan has truncated holds only the plan's own few rows, so a DELETE does the same at less cost. */
  #emptyAgain(profile: Profile): Planned | undefined {
    const plain =
      profile.triggers.length + profile.children.length === 0 && profile.uniqueKey && !this.approach.careful;
    const statement = plain && this.#emptied.has(profile) && this.planning.dialect.deleteAll?.(profile.table);
    this.#emptied.add(profile);
    return statement ? { statement, profile } : undefined;
  }

  #checkDeferred(): void {
    this.#triggerWaits = false;
    if (!this.planning.deferrable) return;
    this.#setForeignKeys("on");
    const add = () => this.#statements.push(...this.planning.dialect.checkDeferred.map((statement) => ({ statement })));
    if (this.planning.deferrableTriggers) this.#asUserCode(add);
    else add();
  }
}
