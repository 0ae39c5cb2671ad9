/** What a check says of the stream as a whole: its partitions, and whether another stream has applied its files. */
import { SqlError } from "../../apply/session.ts";
import { tiesOf } from "../../apply/tables/ties.ts";
import type { Facts } from "../../apply/target.ts";
import type { StreamSettings } from "../../config/stream.ts";
import type { Database } from "../../engines/database.ts";
import type { Work } from "../../inbox/inbox.ts";
import { existingTargets } from "../../mapping/names.ts";
import { qualifiedName, type TableName } from "../../model/change.ts";
import { Halt } from "../../model/errors.ts";
import type { Catalog } from "../../model/row.ts";
import { refuseFilesOfOtherStreams } from "../../pipeline/other-streams.ts";
import { describePartitions, type PartitionDescription } from "../../pipeline/partitions/describe.ts";
import { lanesOf } from "../../pipeline/partitions/lane-choice.ts";
import { reassignment } from "../../pipeline/partitions/owners.ts";
import type { Problems } from "./problems.ts";

type ThisStream = Omit<Parameters<typeof refuseFilesOfOtherStreams>[1], "state">;

export async function checkOtherStreams(database: Database, run: ThisStream, problems: Problems): Promise<void> {
  try {
    const state = await database.state.stream(run.stream).read();
    await refuseFilesOfOtherStreams({ ...database, saveHalt: async () => undefined }, { ...run, state });
  } catch (error) {
    // The check of the user's rights says why Tidegate's own tables cannot be read.
    if (error instanceof SqlError) return;
    if (!(error instanceof Halt)) throw error;
    problems.halt(error.details);
  }
}

/** Learns the tables of each lane from its changes, and gives the partitions that a run would come to. */
export class PartitionCheck {
  private readonly sources = new Map<string, Set<TableName>>();

  constructor(
    private readonly settings: StreamSettings,
    private readonly catalog: Catalog,
  ) {}

  add(lane: string, table: TableName): void {
    if (this.settings.parallel > 1) this.sources.set(lane, (this.sources.get(lane) ?? new Set<TableName>()).add(table));
  }

  describe(work: Work, facts: Facts = {}): PartitionDescription[] {
    const { settings, catalog } = this;
    const lanes = lanesOf(work, settings, catalog);
    for (const { name, lateFor: lane = name } of work.lanes) {
      const sources = new Set([...(this.sources.get(name) ?? [])].map(qualifiedName));
      const targets = [...sources].flatMap((source) => existingTargets(source, settings, catalog));
      lanes.set(lane, [...(lanes.get(lane) ?? []), ...targets.map(qualifiedName)]);
    }
    const ties = tiesOf(catalog, settings.constraints);
    const change = reassignment(facts, { parallel: settings.parallel, partition: undefined, lanes, ties });
    return describePartitions({ ...facts, ...change?.facts } as Facts, ties);
  }
}
