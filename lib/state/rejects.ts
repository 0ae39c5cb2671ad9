/** The source transactions and files that a stream did not apply. A reject is open until it is replayed or dismissed. */
import type { Merge } from "../apply/dialect.ts";
import type { Statement } from "../apply/session.ts";
import type { Reject } from "../apply/target.ts";
import { UsageError } from "../model/errors.ts";
import type { Fence } from "../model/token.ts";
import { execute, isoTime, type StreamTables } from "./tables.ts";

const REJECTS: Merge = {
  table: "rejects",
  key: ["stream", "id", "ordinal"],
  columns: [
    ...["epoch", "commit_number", "reason", "cause", "file", "line", "tx", "source_table"],
    ...["record", "record_quoted", "replay"],
  ],
  existing: "replace",
};

/** A replay reads this much at once, whichever comes first. */
const PAGE = { rows: 1000, bytes: 4 * 1024 * 1024 };

export interface RejectSummary extends Pick<Reject, "id" | "cause" | "file" | "line"> {
  readonly reason: Reject["reason"] | "dismissed";
  readonly rows: number;
  readonly rejectedAt: string;
  readonly replayed: boolean;
  /** Each of its changes was kept in a form that can be applied. */
  readonly replayable: boolean;
}

interface Selection {
  readonly id?: string;
  /** Also those that are replayed or dismissed. */
  readonly replayed: boolean;
  /** Only those that can be replayed, and that no commit rule meant to discard. */
  readonly replayableOnly?: boolean | undefined;
  readonly newestFirst?: boolean;
  readonly limit: number;
}

/** `fence` is that of the commit that keeps them. */
export function keepRejects(tables: StreamTables, fence: Fence, rejects: readonly Reject[]): Statement[] {
  const rows = rejects.map(({ id, ordinal, reason, cause, file, line, tx, table, record, replay }) => {
    const quoted = record?.includes("\0");
    return [
      ...[id, ordinal, fence.epoch, fence.commit, reason, cause, file, line, tx, table],
      ...[quoted ? JSON.stringify(record) : record, quoted ? 1 : 0, replay],
    ];
  });
  return tables.merge(REJECTS, rows);
}

export function dropRejects(tables: StreamTables, { epoch, commit }: Fence, id: string): Statement {
  const where = "stream = $1 AND id = $2 AND epoch = $3 AND commit_number = $4";
  return tables.statement(`DELETE FROM ${tables.name("rejects")} WHERE ${where}`, id, epoch, commit);
}

/** Removes the sizes of one page's rows, and returns how many those are. */
function takePage(sizes: number[]): number {
  let count = 0;
  for (let bytes = 0; sizes.length > 0 && bytes < PAGE.bytes; count++) bytes += sizes.shift() as number;
  return count;
}

export class Rejects {
  readonly #table: string;

  constructor(private readonly tables: StreamTables) {
    this.#table = tables.name("rejects");
  }

  async list({ id, replayed, replayableOnly, newestFirst, limit }: Selection): Promise<RejectSummary[]> {
    // Each partition counts its own commits, and a lane can move from one to another.
    const order = ["r.rejected_at", "r.epoch", "r.commit_number", "LENGTH(r.id)", "r.id"].map((by) =>
      newestFirst ? `${by} DESC` : by,
    );
    const rows = await this.tables.query(
      `SELECT r.id, r.reason, r.cause, r.file, r.line, r.rejected_at, g.changes, g.waiting, g.unusable
       FROM (SELECT id, COUNT(line) AS changes, COUNT(*) - COUNT(replayed_at) AS waiting, COUNT(*) - COUNT(replay) AS unusable
             FROM ${this.#table} WHERE stream = $1 ${id === undefined ? "" : "AND id = $2"} GROUP BY id) g
       JOIN ${this.#table} r ON r.stream = $1 AND r.id = g.id AND r.ordinal = 0
       ${replayed ? "" : "AND g.waiting > 0 AND r.reason <> 'dismissed'"}
       ${replayableOnly ? "AND g.unusable = 0 AND r.reason <> 'rolled-back'" : ""}
       ORDER BY ${order.join(", ")} LIMIT ${limit}`,
      ...(id === undefined ? [] : [id]),
    );
    return rows.map(([id, reason, cause, file, line, at, changes, waiting, unusable]) => ({
      ...({ id, reason, cause, file } as Pick<RejectSummary, "id" | "reason" | "cause" | "file">),
      line: line ? Number(line) : undefined,
      rows: Number(changes),
      rejectedAt: isoTime(at),
      replayed: waiting === "0",
      replayable: unusable === "0",
    }));
  }

  async get(id: string): Promise<RejectSummary> {
    const [found] = await this.list({ id, replayed: true, limit: 1 });
    if (found) return found;
    throw new UsageError(`Stream ${this.tables.stream} has no reject ${id}. \`tidegate rejects\` lists them.`);
  }

  async countOpen(): Promise<number> {
    const open = "stream = $1 AND replayed_at IS NULL AND reason <> 'dismissed'";
    return Number(
      (await this.tables.query(`SELECT COUNT(DISTINCT id) FROM ${this.#table} WHERE ${open}`))[0]?.[0] ?? 0,
    );
  }

  /** A reject's first changes, with their records as the files had them. */
  async changes(id: string, limit: number) {
    const rows = await this.tables.query(
      `SELECT file, line, tx, source_table, record, CASE WHEN record_quoted THEN 1 ELSE 0 END, replay
       FROM ${this.#table} WHERE stream = $1 AND id = $2 AND line IS NOT NULL ORDER BY ordinal LIMIT ${limit}`,
      id,
    );
    return rows.map(([file, line, tx, table, record, quoted, replay]) => ({
      ...{ file: file as string, line: Number(line), tx, table },
      record: (quoted === "1" ? JSON.parse(record ?? "") : record) as string,
      replay,
    }));
  }

  /** The changes that are not yet replayed, a page at a time. The last page may be empty. */
  async *toReplay(id: string) {
    let after = -1;
    const select = (columns: string, limit: number) =>
      this.tables.query(
        `SELECT ${columns} FROM ${this.#table}
         WHERE stream = $1 AND id = $2 AND ordinal > $3 AND replayed_at IS NULL ORDER BY ordinal LIMIT ${limit}`,
        ...[id, after],
      );
    for (let isFull = true; isFull; ) {
      const sizes = (await select("OCTET_LENGTH(replay)", PAGE.rows)).map(([size]) => Number(size));
      isFull = sizes.length === PAGE.rows;
      do {
        const rows = (await select("ordinal, file, line, replay", takePage(sizes))).map(
          ([ordinal, file, line, replay]) => {
            return { ordinal: Number(ordinal), file: file as string, line: Number(line), replay };
          },
        );
        after = rows.at(-1)?.ordinal ?? after;
        yield { rows, last: !isFull && sizes.length === 0 };
      } while (sizes.length > 0);
    }
  }

  async dismiss(ids: readonly string[]): Promise<void> {
    await this.#update("reason = 'dismissed'", "id", ids);
  }

  /** `skipped-file` means only the reject that stands for the whole file. */
  async markReplayed(by: "id" | "file" | "skipped-file", names: readonly string[]): Promise<void> {
    const column = by === "skipped-file" ? "line IS NULL AND file" : by;
    await this.#update("replayed_at = CURRENT_TIMESTAMP(6)", `replayed_at IS NULL AND ${column}`, names);
  }

  async removeFrom(isRemoved: (file: string) => boolean): Promise<void> {
    const { tables } = this;
    const rows = await tables.query(`SELECT DISTINCT file FROM ${this.#table} WHERE stream = $1`);
    const files = rows.map(([file]) => file as string).filter(isRemoved);
    await execute(tables.driver, tables.remove("rejects", "file", files));
  }

  #update(set: string, column: string, names: readonly string[]) {
    const sql = `UPDATE ${this.#table} SET ${set} WHERE stream = $1 AND ${column} IN`;
    return execute(this.tables.driver, this.tables.among(sql, names));
  }
}
