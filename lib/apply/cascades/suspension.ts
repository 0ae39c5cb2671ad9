/**
 * Writes changes with the target's foreign keys off, so that no action repeats a cascade that the files hold.
 * It notes the values that those changes touch, and one anti-join for each key then looks for orphans among them.
 */
import type { Halt } from "../../model/errors.ts";
import type { Row } from "../../model/row.ts";
import type { Channel } from "../channel.ts";
import type { ForeignKey, SetStatements } from "../dialect.ts";
import { orphan } from "../halts.ts";
import { comparesAsText } from "../keys.ts";
import type { Write } from "../planning/conflicts.ts";
import { triggersFiredBy } from "../planning/foldable.ts";
import type { Plan, Transactions } from "../planning/plan.ts";
import { faultOf } from "../session.ts";
import { suspendedProfile } from "../tables/profile.ts";
import type { ApplyPolicy } from "../target.ts";
import { cascadesAreInFiles, type ForeignKeys, type KeyEnd, mayRemoveKey } from "./foreign-keys.ts";
import { type Touch, Touched } from "./touched.ts";

export interface SuspensionParts {
  readonly keys: ForeignKeys;
  readonly set: SetStatements;
  readonly cascades: ApplyPolicy["cascades"];
  /** The families of the tables that the stream writes to. */
  readonly carried: ReadonlySet<string>;
}

export interface CheckResult {
  /** Keys that refer to a removed row from rows that the files leave alone. Their actions have to run after all. */
  readonly needed: readonly ForeignKey[];
  readonly orphan?: { readonly row: Row; readonly halt: Halt } | undefined;
}

/** Serves one batch of source transactions, or all the chunks of one. */
export class Suspension {
  /** A change that removes a parent row of one of these keys is written with the foreign keys on. */
  readonly enforced = new Set<ForeignKey>();
  /** How many of its changes are to tables with foreign keys. */
  size = 0;
  /** Whether any of them may remove a parent row. */
  removes = false;
  readonly #touched = new Map<KeyEnd, Touched>();
  /** Keys with an action that would have had rows to act on. */
  readonly #referred = new Set<ForeignKey>();

  constructor(private readonly parts: SuspensionParts) {}

  add(transactions: Transactions): this {
    for (const rows of transactions) {
      for (const row of rows) {
        const ends = this.#endsOf(row);
        if (ends.length > 0) this.size++;
        for (const end of ends) {
          (this.#touched.get(end) ?? this.#touch(end)).add(row);
          this.removes ||= end.side === "parent" && mayRemoveKey(row, end.columns);
        }
      }
    }
    return this;
  }

  #touch(end: KeyEnd): Touched {
    const touched = new Touched(end);
    this.#touched.set(end, touched);
    return touched;
  }

  /** The write as it is made with the foreign keys off, or itself if they have to stay on. */
  adapt(write: Write): Write {
    const { op, row, where, guess } = write;
    const ends = this.#endsOf(row);
    if (ends.length === 0) return write;
    const needsAction = ({ key, side, columns }: KeyEnd) =>
      side === "parent" && this.enforced.has(key) && mayRemoveKey(row, columns);
    if (this.enforced.size > 0 && op !== "insert" && ends.some(needsAction)) return write;
    const suspended = { op, row, profile: suspendedProfile(write.profile), where, guess };
    // PostgreSQL would silence the triggers too, and on any engine their own writes would go unchecked.
    return triggersFiredBy(suspended) ? write : suspended;
  }

  /**
   * The plan of whole transactions followed by its checks, each expected to find nothing. Undefined if a check depends on
   * an answer of the database. A child needs no check if the plan writes its parent: should a later change remove that
   * parent, the parent's own check finds the child.
   */
  withChecks(plan: Plan): Plan | undefined {
    const all = [...this.#touched.values()];
    const needsAnswer = ({ unread, hasRemoved, end }: Touched) =>
      unread.length > 0 || (hasRemoved && this.#reliesOnAction(end.key));
    if (plan.doomed || all.some(needsAnswer)) return undefined;
    const writtenParents = ({ key, side }: KeyEnd) =>
      side === "child" && !plan.usesForeignKeys && comparesAsText(key)
        ? all.find(({ end }) => end.key === key && end.side === "parent" && end.table.id === key.parent.id)?.written
        : undefined;
    const checks = all
      .flatMap((touched) => touched.lookups(writtenParents(touched.end)))
      .map(({ end, values }) => ({ statement: this.parts.set.orphaned(end.key, values), expect: 0 }));
    return { ...plan, statements: [...plan.statements, ...checks] };
  }

  /** Call it before the writes. A key that the database cannot read fails again when it is written. */
  async readOldValues(channel: Channel): Promise<void> {
    for (const touched of this.#touched.values()) {
      const { unread, end } = touched;
      if (unread.length === 0) continue;
      const keys = unread.map(({ values }) => values);
      const { results } = await channel.explore([this.parts.set.read(end.table, keys, end.columns)]);
      touched.learn(results[0]?.rows);
    }
  }

  /** Call it after the writes. Until the transaction `ends`, a later chunk may still deal with any orphan. */
  async check(channel: Channel, ends: boolean): Promise<CheckResult> {
    const { set } = this.parts;
    const all = [...this.#touched.values()];
    const referrers = all
      .flatMap((touched) => touched.takeRemoved())
      .filter(({ end }) => this.#reliesOnAction(end.key));
    const orphans = ends ? all.flatMap((touched) => touched.lookups()) : [];
    if (!ends) for (const touched of all) touched.endChunk();
    const { results, error } = await channel.send([
      ...referrers.map(({ end, values }) => set.referred(end.key, values)),
      ...orphans.map(({ end, values }) => set.orphaned(end.key, values)),
    ]);
    if (error) throw faultOf(error);
    for (const [at, { end }] of referrers.entries()) if (results[at]?.count) this.#referred.add(end.key);
    if (!ends) return { needed: [] };
    const found = orphans.flatMap(({ end, touches, values }, at) => {
      const place = results[referrers.length + at]?.rows[0]?.[0];
      return place ? [{ end, row: (touches[Number(place) - 1] as Touch).row, by: values.by }] : [];
    });
    const left = found.flatMap(({ end }) => (end.side === "parent" && !this.enforced.has(end.key) ? end.key : []));
    const first = found.find(({ end }) => end.side === "child") ?? found[0];
    return {
      needed: [...[...this.#referred].filter((key) => this.#reliesOnAction(key)), ...left],
      orphan: first && { row: first.row, halt: orphan(first.row, first.end.key, first.by !== "table") },
    };
  }

  #reliesOnAction(key: ForeignKey): boolean {
    return !this.parts.carried.has(key.child.family) && !this.enforced.has(key);
  }

  #endsOf(row: Row): readonly KeyEnd[] {
    const ends = this.parts.keys.endsOf(row.table);
    return ends.length === 0 || (row.op !== "truncate" && cascadesAreInFiles(row, this.parts.cascades)) ? ends : [];
  }
}
