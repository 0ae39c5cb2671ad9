/**
 * Writes several commits of a load at once, each on its own connection. They take the fence and commit in their order,
 * so the target only ever shows what one connection would have written. Plain inserts alone are written ahead. If the
 * database refuses any, that commit and the later ones are given up, and the files are read again by the slow path.
 */
import { AheadRefused, Transient } from "../../model/errors.ts";
import type { Conflicts } from "../../model/events.ts";
import type { Row, Table } from "../../model/row.ts";
import type { Fence } from "../../model/token.ts";
import type { Bookkeeping } from "../channel.ts";
import type { Driver } from "../dialect.ts";
import type { TargetCatalog, TargetTable } from "../facts.ts";
import { addConflicts } from "../planning/conflicts.ts";
import type { Transactions } from "../planning/plan.ts";
import { mustRun, plain, type Reply, type Session, type Statement } from "../session.ts";
import type { ApplyPolicy, Failure, LoadPolicy, Outcome, Staged, StreamWriter, TargetTransaction } from "../target.ts";
import type { Writer } from "../writer.ts";
import { type Inserts, LoadInserts, runsOf } from "./inserts.ts";
import { Sessions } from "./sessions.ts";

/** Of rows that are sent and not yet answered. */
const MOST_BYTES_AHEAD = 32 * 1024 * 1024;
const ALREADY_BEGUN = plain("SELECT 1");

type Part = { readonly length: number } & ({ readonly inserts: Inserts } | { readonly staged: Staged });

/** One target transaction. */
interface Turn {
  /** The commit before it. */
  readonly before: Promise<void>;
  /** Set if it began with inserts that were written ahead. */
  session?: Session;
  readonly replies: Promise<void>[];
  readonly families: Set<string>;
  /** It holds more than plain inserts, so nothing may be written beside it. */
  runsAlone: boolean;
  /** Set once the commits before it are done. */
  inner?: ReturnType<Writer["begin"]>;
}

export interface LoadParts {
  readonly driver: Driver;
  readonly catalog: TargetCatalog;
  readonly policy: ApplyPolicy;
  readonly loads: LoadPolicy;
  bookkeeping(fence: Fence): Bookkeeping;
  connectAgain(): Promise<Driver>;
  createWriter(...parts: ConstructorParameters<typeof Writer>): Writer;
}

export class LoadWriter implements StreamWriter {
  readonly commitsAhead = Number.POSITIVE_INFINITY;
  readonly #writer: Writer;
  readonly #inserts: LoadInserts;
  readonly #sessions: Sessions;
  readonly #parts = new WeakMap<Staged, Part[]>();
  /** Oldest first. */
  readonly #committing: { readonly turn: Turn; readonly committed: Promise<void> }[] = [];
  readonly #unanswered: { readonly reply: Promise<void>; readonly bytes: number }[] = [];
  /** The connection of the transaction whose turn it is, if that has begun already. */
  #begun: Session | undefined;

  constructor(private readonly given: LoadParts) {
    const { driver, catalog, policy, loads } = given;
    const { session, dialect } = driver;
    this.#inserts = new LoadInserts(dialect, catalog, policy.constraints);
    const open = async () => {
      const more = await given.connectAgain();
      await more.prepareToWrite(policy.constraints).catch(async (error) => {
        await more.session.close();
        throw error;
      });
      return more.session;
    };
    this.#sessions = new Sessions(session, open, loads.connections);
    const send: Session["send"] = (statements) =>
      this.#begun?.send(statements.map((each) => (each === dialect.begin ? ALREADY_BEGUN : each))) ??
      session.send(statements);
    const bookkeeping = (fence: Fence): Bookkeeping => {
      const usual = given.bookkeeping(fence);
      // An operator who holds the fence may be waiting for these rows' table, and must not lose a deadlock to them.
      return this.#begun ? { ...usual, lock: { ...usual.lock, sql: `${usual.lock.sql} NOWAIT` } } : usual;
    };
    const unseen = loads.tables.filter((table) => this.#inserts.isPlain(table as TargetTable));
    this.#writer = given.createWriter({ ...driver, session: { send, close: async () => {} } }, bookkeeping, catalog, {
      ...policy,
      carried: [...(policy.carried ?? []), ...unseen],
    });
  }

  unfoldedColumns = (table: Table) => this.#writer.unfoldedColumns(table);
  takesRaw = (row: Row): boolean => this.given.driver.dialect.copy !== undefined && this.#takes([row]);
  close = (): Promise<void> => this.#sessions.close();

  stage(transactions: Transactions): Staged {
    const marked = transactions.map((rows) => ({ rows, isPlain: this.#takes(rows) }));
    const parts = runsOf(marked, (one, other) => one.isPlain === other.isPlain).map((run): Part => {
      const [{ length }, some] = [run, run.map(({ rows }) => rows)];
      return run[0].isPlain
        ? { length, inserts: this.#inserts.of(some.map(([row]) => row as Row)) }
        : { length, staged: this.#writer.stage(some) };
    });
    const staged = { transactions };
    this.#parts.set(staged, parts);
    return staged;
  }

  begin(fence: Fence): TargetTransaction {
    const before = this.#committing.at(-1)?.committed ?? Promise.resolve();
    const turn: Turn = { before, replies: [], families: new Set(), runsAlone: false };
    const inTurn = async () => {
      if (turn.inner) return turn.inner;
      await before;
      await Promise.all(turn.replies);
      this.#begun = turn.session;
      turn.inner = this.#writer.begin(fence);
      return turn.inner;
    };
    const alone = () => {
      turn.runsAlone = true;
      return inTurn();
    };
    const release = () => turn.session && this.#sessions.release(turn.session);
    return {
      apply: (staged, tolerate) => this.#apply(turn, staged, tolerate, alone),
      applyChunk: async (staged, last) => {
        const [part] = this.#parts.get(staged) ?? [];
        if (part && "staged" in part) return (await alone()).applyChunk(part.staged, last);
        throw new AheadRefused(part?.inserts.files ?? []);
      },
      undoChunks: async () => turn.inner?.undoChunks(),
      keepRejects: async (rejects) => (await alone()).keepRejects(rejects),
      dropRejects: async (id) => (await alone()).dropRejects(id),
      commit: (progress) => {
        const committed = (turn.session ? inTurn() : alone()).then(async (inner) => {
          await inner.commit(progress);
          this.#committing.shift();
          release();
        });
        this.#committing.push({ turn, committed });
        return committed;
      },
      rollback: async () => {
        await (turn.session ? turn.session.send([{ sql: "ROLLBACK" }]) : turn.inner?.rollback());
        release();
      },
    };
  }

  #takes(rows: readonly Row[]): boolean {
    const [row] = rows;
    return rows.length === 1 && row !== undefined && this.given.loads.files.has(row.file) && this.#inserts.takes(row);
  }

  async #apply(
    turn: Turn,
    staged: Staged,
    tolerate: (failure: Failure) => boolean,
    alone: () => Promise<TargetTransaction>,
  ): Promise<Outcome> {
    const [conflicts, failures, rejected] = [new Map<string, Conflicts>(), [] as Failure[], new Map()];
    let from = 0;
    for (const part of this.#parts.get(staged) ?? []) {
      if ("inserts" in part) await this.#insert(turn, part.inserts);
      else {
        const placed = (failure: Failure) => ({ ...failure, transaction: from + failure.transaction });
        const outcome = await (await alone()).apply(part.staged, (failure) => tolerate(placed(failure)));
        for (const [table, counts] of outcome.conflicts) {
          for (const [kind, n] of Object.entries(counts)) addConflicts(conflicts, table, kind as keyof Conflicts, n);
        }
        for (const [row, halt] of outcome.rejected ?? []) rejected.set(row, halt);
        for (const failure of outcome.failures) failures.push(placed(failure));
        if (!failures.every(tolerate)) break;
      }
      from += part.length;
    }
    return { conflicts, failures, rejected };
  }

  async #insert(turn: Turn, inserts: Inserts): Promise<void> {
    const { inner } = turn;
    if (inner) return await this.#send(inserts, (statements) => inner.channel.send(statements));
    // A parent row has to be committed before another connection can refer to it.
    const blocks = ({ runsAlone, families }: Turn) => runsAlone || [...families].some((id) => inserts.parents.has(id));
    await this.#committing.findLast((each) => blocks(each.turn))?.committed;
    const session = turn.session ?? (await this.#beginAhead(turn));
    for (const family of inserts.families) turn.families.add(family);
    const reply = this.#send(inserts, (statements) => session.send(statements));
    // Its error is thrown where it is next awaited.
    reply.catch(() => undefined);
    turn.replies.push(reply);
    const unanswered = this.#unanswered;
    unanswered.push({ reply, bytes: inserts.bytes });
    while (unanswered.reduce((sum, { bytes }) => sum + bytes, 0) > MOST_BYTES_AHEAD) await unanswered.shift()?.reply;
  }

  async #beginAhead(turn: Turn): Promise<Session> {
    let session = await this.#sessions.take();
    for (; !session; session = await this.#sessions.take()) await this.#committing[0]?.committed;
    turn.session = session;
    await mustRun(session, [this.given.driver.dialect.begin]);
    return session;
  }

  /** A wait for a lock is a refusal too, since a later commit of this load may be what holds it. */
  #send({ statements, files }: Inserts, send: (statements: Statement[]) => Promise<Reply>): Promise<void> {
    const expected = statements.map(({ expect }) => expect);
    return check(send(statements.map(({ statement }) => statement)), expected, files);
  }
}

async function check(reply: Promise<Reply>, expected: readonly (number | undefined)[], files: Iterable<string>) {
  const { results, error } = await reply.catch((thrown) => {
    throw thrown instanceof Transient ? new AheadRefused(files) : thrown;
  });
  if (error || results.some(({ count }, at) => count !== (expected[at] ?? count))) throw new AheadRefused(files);
}
