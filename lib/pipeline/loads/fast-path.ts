/** Chooses the load files that take the fast path in a run, and tells their reader what the target takes unparsed. */
import { posix } from "node:path";
import type { LoadPolicy, StreamWriter } from "../../apply/target.ts";
import type { CommitPoints } from "../../commit/transaction.ts";
import type { StreamSettings } from "../../config/stream.ts";
import type { RawReading } from "../../formats/format.ts";
import type { Work } from "../../inbox/inbox.ts";
import { Binding } from "../../mapping/binding.ts";
import type { Mapper } from "../../mapping/mapper.ts";
import { existingTargets } from "../../mapping/names.ts";
import { qualifiedName } from "../../model/change.ts";
import { unlessHalt } from "../../model/errors.ts";
import type { Catalog } from "../../model/row.ts";

/** Each refusal starts the run again, so after this many in one folder all its files take the slow path. */
const MOST_REFUSALS = 2;

export class FastPath {
  private readonly refused = new Set<string>();
  private readonly byFolder = new Map<string, number>();

  constructor(private readonly settings: StreamSettings) {}

  refuse(files: readonly string[]): void {
    for (const file of files) this.refused.add(file);
    for (const folder of new Set(files.map((file) => posix.dirname(file)))) {
      this.byFolder.set(folder, (this.byFolder.get(folder) ?? 0) + 1);
    }
  }

  policyFor(work: Work, catalog: Catalog): LoadPolicy | undefined {
    const { settings } = this;
    const isRefused = (name: string) =>
      this.refused.has(name) || (this.byFolder.get(posix.dirname(name)) ?? 0) >= MOST_REFUSALS;
    const files = work.lanes.flatMap((lane) => lane.files).filter(({ load, name }) => load && !isRefused(name));
    if (files.length === 0 || settings.commit.rule === "transaction-control") return undefined;
    const sources = new Set(files.flatMap(({ table }) => (table ? qualifiedName(table) : [])));
    return {
      connections: settings.parallelLoads,
      files: new Set(files.map(({ name }) => name)),
      tables: [...sources].flatMap((source) => existingTargets(source, settings, catalog)),
    };
  }
}

export function rawReading(file: string, mapper: Mapper, writer: StreamWriter, commits: CommitPoints): RawReading {
  return {
    room: () => commits.room?.() ?? 0,
    targetsOf(change) {
      const row = unlessHalt(() => mapper.map(change, file));
      if (!row || !writer.takesRaw?.(row) || !(row.fields instanceof Binding)) return undefined;
      const { slots, settings, context } = row.fields;
      const looksAtRows = settings.where !== undefined || settings.set !== undefined;
      if (looksAtRows || context.values.decimalSeparator !== ".") return undefined;
      // A screen has to see every value of its column.
      return slots.map(({ column, to }) =>
        column?.generated === false ? { column: to, form: column.screen ? undefined : column.form } : undefined,
      );
    },
  };
}
