/**
 * The stage between mapping and applying. It hands the writer plain rows in place of the changes to tables with a mode
 * or with several targets. Where those depend on what the target holds, it reads that first, in the same transaction.
 */
import { Halt } from "../../model/errors.ts";
import type { Conflicts } from "../../model/events.ts";
import type { Row, Table } from "../../model/row.ts";
import type { Fence } from "../../model/token.ts";
import type { Channel } from "../channel.ts";
import { failedAt } from "../halts.ts";
import { addConflicts } from "../planning/conflicts.ts";
import type { Transactions } from "../planning/plan.ts";
import { Bisection } from "../running/bisection.ts";
import type { Failure, Outcome, Staged, TargetTransaction } from "../target.ts";
import { Writer } from "../writer.ts";
import { expand, firstApart, isPartialTruncate, lookupsOf, tablesToRead, truncateStatements } from "./expand.ts";
import { Expansion, type OwnRows } from "./expansion.ts";
import { StoredReader } from "./stored.ts";

type Inner = TargetTransaction & { readonly channel: Channel };
type Counts = Map<string, Conflicts>;

const NOTHING = new Map<never, never>();
const isSpecial = (row: Row) => row.mode !== undefined || row.others !== undefined;
const withOthers = (rows: readonly Row[]) =>
  rows.some((row) => row.others) ? rows.flatMap((row) => [row, ...(row.others ?? [])]) : rows;

function addAll(sum: Counts, more: Outcome["conflicts"]): void {
  for (const [table, counts] of more) {
    for (const [kind, count] of Object.entries(counts)) addConflicts(sum, table, kind as keyof Conflicts, count);
  }
}

interface Sum {
  readonly conflicts: Counts;
  readonly failures: Failure[];
  readonly rejected: Map<Row, Halt>;
}

const newSum = (): Sum => ({ conflicts: new Map(), failures: [], rejected: new Map() });

export class ModeWriter extends Writer {
  /** Batches that need stored rows, and so are expanded only just before they are written. */
  readonly #deferred = new WeakSet<Staged>();
  readonly #own = new Map<Table, OwnRows>();

  override stage(transactions: Transactions): Staged {
    if (!transactions.some((rows) => rows.some(isSpecial))) return super.stage(transactions);
    const all = transactions.map(withOthers);
    const rows = all.flat();
    // The writer would reject single rows, where all the rows of a change have to go together.
    if (!this.policy.rejectsChange && this.#toRead(rows).size === 0 && !rows.some(isPartialTruncate)) {
      return super.stage(expand(all, NOTHING, NOTHING, this.#expansion(), this.catalog).transactions);
    }
    const staged = { transactions };
    this.#deferred.add(staged);
    return staged;
  }

  override begin(fence: Fence): Inner {
    const inner = super.begin(fence);
    const undoChunks = () => {
      this.#own.clear();
      return inner.undoChunks();
    };
    return {
      ...inner,
      undoChunks,
      apply: (staged, tolerate) =>
        this.#deferred.has(staged)
          ? this.#applyAll(inner, staged.transactions, tolerate)
          : inner.apply(staged, tolerate),
      applyChunk: async (staged, last) => {
        if (!this.#deferred.has(staged)) return inner.applyChunk(staged, last);
        const sum = newSum();
        const halt = await this.#applyChunk(inner, staged.transactions.flat(), last, sum);
        if (!halt) return sum;
        await undoChunks();
        return { ...newSum(), failures: [{ transaction: 0, halt }] };
      },
    };
  }

  #expansion(): Expansion {
    return new Expansion(this.policy.onConflict, this.planning.profiles);
  }

  #toRead(rows: readonly Row[]): Map<Table, Row[]> {
    return tablesToRead(rows, this.policy.onConflict);
  }

  /** What one transaction becomes depends on those before it, so after a failure the rest are expanded afresh. */
  async #applyAll(inner: Inner, all: Transactions, tolerate: (failure: Failure) => boolean, byChange = false) {
    const sum = newSum();
    for (const range = new Bisection(all.length); !range.done; ) {
      const some = all.slice(range.from, range.to).map(withOthers);
      const rows = some.flat();
      const toRead = this.#toRead(rows);
      const apart = firstApart(rows, toRead);
      let halt: Halt | undefined;
      if (!apart) halt = await this.#undoIfHalts(inner, () => this.#write(inner, some, toRead, sum.conflicts));
      else if (some.length === 1) halt = await this.#undoIfHalts(inner, () => this.#inParts(inner, rows, true, sum));
      if (some.length > 1 && (apart || halt)) {
        const { file, line } = halt?.details ?? {};
        const isSuspect = (row: Row) => row === apart || (row.change.line === line && row.file === file);
        const suspect = some.findIndex((each) => each.some(isSuspect));
        range.retreat(suspect < 0 ? undefined : range.from + suspect);
        continue;
      }
      if (halt && !byChange && this.policy.rejectsChange?.(halt)) {
        halt = await this.#undoIfHalts(inner, () => this.#byChange(inner, all[range.from] ?? [], sum), "changes");
      }
      const failure = halt && { transaction: range.from, halt };
      if (failure) sum.failures.push(failure);
      if (failure && !tolerate(failure)) break;
      range.advance();
    }
    return sum;
  }

  /** Applies each change of a transaction, with all that it becomes, as if it were a transaction. */
  async #byChange(inner: Inner, rows: readonly Row[], sum: Sum): Promise<Halt | undefined> {
    const tolerate = ({ halt }: Failure) => this.policy.rejectsChange?.(halt) === true;
    const singly = rows.map((row) => [row]);
    const { conflicts, failures } = await this.#applyAll(inner, singly, tolerate, true);
    const fatal = failures.find((failure) => !tolerate(failure));
    if (fatal) return fatal.halt;
    addAll(sum.conflicts, conflicts);
    for (const { transaction, halt } of failures) sum.rejected.set(rows[transaction] as Row, halt);
    return undefined;
  }

  async #applyChunk(inner: Inner, rows: readonly Row[], last: boolean, sum: Sum): Promise<Halt | undefined> {
    if (!this.policy.rejectsChange) return this.#inParts(inner, withOthers(rows), last, sum);
    // Empty chunks open and close the savepoint that can undo the whole transaction.
    const mark = async (ends: boolean) => (await inner.applyChunk(super.stage([[]]), ends)).failures[0]?.halt;
    return (await mark(false)) ?? (await this.#byChange(inner, rows, sum)) ?? (last ? mark(true) : undefined);
  }

  /** Undoes `write` if it halts. A nested call needs another `name`, since MySQL replaces a savepoint of the same name. */
  async #undoIfHalts({ channel }: Inner, write: () => Promise<Halt | undefined>, name = "modes") {
    channel.savepoint(name);
    const halt = await write();
    if (halt) channel.undo(name);
    else channel.release(name);
    return halt;
  }

  /** Writes one source transaction, or a chunk of one, in parts that each read their own stored rows. */
  async #inParts(inner: Inner, all: readonly Row[], last: boolean, sum: Sum): Promise<Halt | undefined> {
    const counted: Counts = new Map();
    const inChunks = !this.policy.rejectsChange;
    for (let rest = all; ; ) {
      const apart = firstApart(rest, this.#toRead(rest));
      const part = apart ? rest.slice(0, rest.indexOf(apart)) : rest;
      const truncate = apart && isPartialTruncate(apart) ? apart : undefined;
      const write = inChunks ? (staged: Staged) => inner.applyChunk(staged, last && !apart) : undefined;
      const halt =
        (await this.#write(inner, [part], this.#toRead(part), counted, write)) ??
        (truncate && (await this.#truncate(inner.channel, truncate)));
      if (halt && inChunks) await inner.undoChunks();
      if (halt) this.#own.clear();
      else if (!apart) addAll(sum.conflicts, counted);
      if (halt || !apart) return halt;
      rest = rest.slice(part.length + (truncate ? 1 : 0));
    }
  }

  async #write(
    inner: Inner,
    some: Transactions,
    toRead: Map<Table, Row[]>,
    conflicts: Counts,
    write = (staged: Staged) => inner.apply(staged, () => false),
  ): Promise<Halt | undefined> {
    const expansion = this.#expansion();
    let expanded: ReturnType<typeof expand>;
    try {
      const stored = await new StoredReader(inner.channel, this.driver.dialect, this.planning.profiles).read(
        lookupsOf(toRead),
      );
      expanded = expand(some, stored, this.#own, expansion, this.catalog);
    } catch (error) {
      // A halt with no line is no fault of a change, and the transaction may be past saving.
      if (error instanceof Halt && error.details.line !== undefined) return error;
      throw error;
    }
    const outcome = await write(super.stage(expanded.transactions));
    const [halt = outcome.failures[0]?.halt] = outcome.rejected?.values() ?? [];
    if (halt) return halt;
    for (const [table, collector] of expanded.collectors) this.#own.set(table, collector.ownRows());
    addAll(conflicts, expansion.conflicts);
    addAll(conflicts, outcome.conflicts);
    return undefined;
  }

  async #truncate(channel: Channel, row: Row): Promise<Halt | undefined> {
    const { error } = await channel.send(truncateStatements(row, this.#own.get(row.table), this.driver.dialect));
    return error && failedAt(row, this.planning.profiles(row.table), error);
  }
}
