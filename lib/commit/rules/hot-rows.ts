/**
 * Commits early when one row is updated again and again and the updates cannot fold. Until the commit the database
 * keeps every version of that row and steps over them all at each update, so the time would grow with the square.
 */
import type { Row, Table, Value } from "../../model/row.ts";
import { HASH_SEED, hash } from "../../values/hash.ts";
import type { LimitDecision, LimitRule } from "./rule.ts";

const MOST_VERSIONS = 500;

/** The columns whose change keeps two updates of one row from folding, or "all" if every update is written. */
export type UnfoldedColumns = (table: Table) => readonly number[] | "all";

interface Watched {
  readonly columns: readonly number[] | "all";
  /** Its key, or in a table without one all its columns. */
  readonly identity: readonly number[];
  /**
   * Keyed by the hash of a row's `identity`. The values themselves would keep a whole commit's text in memory, and a
   * collision only moves a commit.
   */
  readonly rows: Map<number, { versions: number; columnsHash: number | undefined }>;
}

/** An old row may leave its NULLs out, so a value that is not sent counts as one. */
function hashOf(values: readonly Value[], columns: readonly number[]): number {
  let sum = HASH_SEED;
  for (const column of columns) sum = hash(sum, values[column] ?? "\0");
  return sum;
}

/** Only for a rule whose knobs are ceilings, under which a smaller commit is always allowed. */
export class HotRowLimit implements LimitRule {
  private readonly tables = new Map<Table, Watched>();
  private isHot = false;

  constructor(
    private readonly rule: LimitRule,
    private readonly unfoldedColumns: UnfoldedColumns,
  ) {}

  row(row: Row): LimitDecision | undefined {
    const decision = this.rule.row(row);
    if (decision) this.forget();
    if (!this.isHot && !row.mode?.addsVersions && (row.op === "update" || row.op === "upsert")) this.count(row);
    return decision;
  }

  endTransaction(): string | undefined {
    const cause = this.rule.endTransaction() ?? (this.isHot ? "hotRow" : undefined);
    if (cause !== undefined) this.restart();
    return cause;
  }

  abandonTransaction = (): void => this.rule.abandonTransaction();
  state = () => this.rule.state();
  room = (): number => this.rule.room?.() ?? 0;
  countUnseen = (count: number): void => this.rule.countUnseen?.(count);

  restart(): void {
    this.rule.restart();
    this.forget();
  }

  private count({ op, table, values, old }: Row): void {
    let watched = this.tables.get(table);
    if (watched === undefined) {
      const identity = table.key.length > 0 ? table.key : [...table.columns.keys()];
      watched = { columns: this.unfoldedColumns(table), identity, rows: new Map() };
      this.tables.set(table, watched);
    }
    const { columns, identity, rows } = watched;
    if (columns.length === 0 || (op === "upsert" && table.key.length === 0)) return;
    // No commit can fall inside one huge transaction, so only keep its counts from filling the memory.
    if (rows.size > 100 * MOST_VERSIONS) rows.clear();
    const id = hashOf(values, identity);
    const before = rows.get(old ? hashOf(old, identity) : id);
    const columnsHash = columns === "all" ? undefined : hashOf(values, columns);
    const folds = columnsHash !== undefined && columnsHash === before?.columnsHash;
    const versions = (before?.versions ?? 0) + (folds ? 0 : 1);
    rows.set(id, { versions, columnsHash });
    this.isHot = versions >= MOST_VERSIONS;
  }

  private forget(): void {
    this.isHot = false;
    for (const { rows } of this.tables.values()) rows.clear();
  }
}
