/** Asks the database about the values that only it can judge, with statements that write nothing. */

import type { TargetColumn, TargetTable } from "../../apply/facts.ts";
import { SqlError } from "../../apply/session.ts";
import type { Database } from "../../engines/database.ts";
import type { CheckPart } from "../../engines/parts/check.ts";
import { qualifiedName } from "../../model/change.ts";
import type { HaltDetails } from "../../model/errors.ts";
import { detached } from "../../values/text.ts";

/** Characters of doubtful values that are held before the database is asked. */
const HELD_CHARACTERS = 1_000_000;
const OVERHEAD = 50;

interface Doubt {
  readonly value: string;
  readonly file: string;
  readonly line: number;
}

interface Pending {
  readonly table: TargetTable;
  readonly column: number;
  doubts: Doubt[];
  /** One bad value is enough to name the column. */
  refused: boolean;
}

export class ValueCheck {
  private readonly columns = new Map<object | undefined, Pending>();
  private held = 0;

  constructor(
    private readonly database: Database,
    private readonly engine: CheckPart,
    private readonly found: (halt: HaltDetails) => void,
  ) {}

  get isFull(): boolean {
    return this.held > HELD_CHARACTERS;
  }

  add(table: TargetTable, column: number, doubt: Doubt): void {
    if (this.engine.tryValues) this.hold(table, column, doubt);
    else this.measure(table, column, doubt);
  }

  /** For an engine that cannot try a value, whose encoders have judged all but the length. */
  private measure(table: TargetTable, at: number, { value, file, line }: Doubt): void {
    const { type, name: column } = table.columns[at] as TargetColumn;
    if (type.kind !== "text" || [...value].length <= (type.length ?? value.length)) return;
    const cause = `column "${column}" of ${qualifiedName(table)} is too short for a value`;
    const remedy = "Widen the column, or replace the file with a corrected copy.";
    this.found({ code: "bad-value", cause, remedy, table: qualifiedName(table), column, file, line });
  }

  private hold(table: TargetTable, column: number, doubt: Doubt): void {
    const pending = this.columns.get(table.columns[column]) ?? { table, column, doubts: [], refused: false };
    this.columns.set(table.columns[column], pending);
    if (pending.refused) return;
    pending.doubts.push({ ...doubt, value: detached(doubt.value) });
    this.held += doubt.value.length + OVERHEAD;
  }

  async ask(): Promise<void> {
    this.held = 0;
    for (const pending of this.columns.values()) {
      const { doubts } = pending;
      pending.doubts = [];
      pending.refused ||= await this.blame(pending, doubts);
    }
  }

  /** Halves the values until the first that is refused stands alone. */
  private async blame(pending: Pending, doubts: readonly Doubt[]): Promise<boolean> {
    const [first, second] = doubts;
    if (!first || !this.engine.tryValues) return false;
    const values = doubts.map(({ value }) => value);
    const { sql, params } = this.engine.tryValues(pending.table, pending.column, values);
    try {
      await this.database.query(sql, params);
      return false;
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      const half = doubts.length >> 1;
      if (second) return (await this.blame(pending, doubts.slice(0, half))) || this.blame(pending, doubts.slice(half));
      const { code, problem, remedy } = error.diagnosis;
      const [table, column] = [qualifiedName(pending.table), pending.table.columns[pending.column]?.name];
      const cause = `column "${column}" of ${table} refuses a value: ${problem}`;
      this.found({ code, cause, remedy, table, column, file: first.file, line: first.line });
      return true;
    }
  }
}
