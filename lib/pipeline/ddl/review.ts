/** Reads a source transaction's schema changes, and says whether the target may have to act on any. */

import type { StreamState } from "../../apply/target.ts";
import type { ControlEntry, SourceEntry, SourceTransaction } from "../../commit/transaction.ts";
import type { StreamSettings } from "../../config/stream.ts";
import { ENGINES } from "../../engines/index.ts";
import type { Ddl, TableName } from "../../model/change.ts";
import type { Catalog } from "../../model/row.ts";
import type { DdlDialect } from "../../schema/dialect.ts";
import { inLaterNames } from "../../schema/follow/ahead.ts";
import { describeDdl } from "../../schema/follow/describe.ts";
import { planDdl } from "../../schema/follow/index.ts";
import { Shapes } from "../../schema/follow/shapes.ts";
import type { Policy } from "../policy.ts";

// The names of facts are stored, so they never change.
export const progressFact = (lane: string) => `ddl-progress:${lane}`;
export const staleFact = (column: string) => `dropped-column:${column}`;

export interface ReviewOptions {
  readonly settings: StreamSettings;
  readonly state: StreamState;
  readonly catalog: Catalog;
  readonly policy: Policy;
}

export interface Reviewed {
  readonly entries: readonly SourceEntry[];
  /** The changes of each record among them, unless an operator has skipped it. */
  readonly changes: ReadonlyMap<SourceEntry, readonly Ddl[]>;
  /** The first record that the target must act on. The others are only logged. */
  readonly due: ControlEntry | undefined;
}

export class DdlReview {
  catalog: Catalog;
  readonly facts: Record<string, unknown>;

  constructor(
    private readonly options: ReviewOptions,
    readonly dialect: DdlDialect,
    private readonly sources: ReadonlyMap<string, TableName>,
  ) {
    this.catalog = options.catalog;
    this.facts = { ...options.state.facts };
  }

  shapes(): Shapes {
    const { catalog, dialect, facts, options, sources } = this;
    const isStale = (column: string) => facts[staleFact(column)] !== undefined;
    return new Shapes({ settings: options.settings, catalog, dialect, sources: [...sources.values()], isStale });
  }

  async of(transaction: SourceTransaction): Promise<Reviewed> {
    const { settings, policy } = this.options;
    const changes = new Map<SourceEntry, readonly Ddl[]>();
    let entries: SourceEntry[] = [];
    let due: ControlEntry | undefined;
    let isSkipped = false;
    for (const entry of transaction.entries) {
      if (entry.kind !== "control" || !entry.control.ddl) {
        entries.push(entry);
        continue;
      }
      const { control, origin } = entry;
      const ddls = await entry.control.ddl.read();
      const does = ddls.map(describeDdl).join("; ") || undefined;
      const described = { ...entry, control: { ...control, table: control.table ?? ddls[0]?.table, does } };
      // Under "halt" an operator is given the SQL for the whole transaction, so one answer covers the rest of it.
      isSkipped = policy.skipsRecord(origin.file.name, control.line) || (isSkipped && settings.onDdl === "halt");
      if (settings.onDdl === "halt") for (const ddl of ddls) entries = inLaterNames(entries, ddl, this.shapes());
      entries.push(described);
      if (isSkipped || settings.onDdl === "ignore") continue;
      changes.set(described, ddls);
      const isUnderWay = this.facts[progressFact(origin.lane.name)] !== undefined;
      if (!due && (isUnderWay || ddls.some((ddl) => this.isDue(ddl)))) due = described;
    }
    return { entries, changes, due };
  }

  private isDue(ddl: Ddl): boolean {
    const applies = this.options.settings.onDdl === "apply";
    return planDdl(ddl, this.shapes()).some(({ matters, drops }) => applies || matters || drops);
  }
}

export const reviewing = async (options: ReviewOptions, sources: ReadonlyMap<string, TableName>): Promise<DdlReview> =>
  new DdlReview(options, await ENGINES[options.catalog.engine].ddl(), sources);
