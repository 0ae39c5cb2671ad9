/** Operators speak of tables, and the engine of lanes. This translates. */
import type { Facts } from "../apply/target.ts";
import { isTabular, parsePath } from "../inbox/names.ts";
import { assignLanes, inTableFolder, tablesOf } from "../inbox/tables.ts";
import { parseTableName } from "../mapping/names.ts";
import { qualifiedName } from "../model/change.ts";
import { type HaltDetails, UsageError } from "../model/errors.ts";
import { laneFacts } from "../state/lane-facts.ts";
import type { StoredState } from "../state/token.ts";
import { isCalled } from "./table-names.ts";

interface KnownLanes {
  readonly cursors: ReadonlyMap<string, { readonly file: string }>;
  readonly halts: readonly HaltDetails[];
  readonly facts?: Facts | undefined;
  /** Beside those of the cursors and the halts. */
  readonly files?: readonly { readonly name: string }[];
}

export class LaneNames {
  /** The table that each lane's path gives, and whether its records can name no other. */
  private readonly sources = new Map<string, { readonly table: string | undefined; readonly isSure: boolean }>();
  private readonly laneOfFile: ReadonlyMap<string, string>;
  private readonly targets: ReadonlyMap<string, readonly string[]>;
  private readonly halts: readonly HaltDetails[];

  constructor({ cursors, halts, facts, files = [] }: KnownLanes) {
    const names = [
      ...[...cursors.values(), ...halts].flatMap(({ file }) => file ?? []),
      ...files.map(({ name }) => name),
    ];
    const placed = assignLanes(
      names.map((name) => ({ name, path: parsePath(name) })),
      cursors,
    );
    const { tableOf } = tablesOf(placed, "");
    for (const { name, path } of placed) {
      if (this.sources.has(path.lane)) continue;
      const table = tableOf(path);
      this.sources.set(path.lane, {
        table: table && qualifiedName(table),
        isSure: inTableFolder(path) || isTabular(name),
      });
    }
    this.laneOfFile = new Map(placed.map(({ name, path }) => [name, path.lane]));
    this.targets = laneFacts("tables", facts);
    this.halts = halts;
  }

  get lanes(): string[] {
    return [...new Set([...this.sources.keys(), ...this.targets.keys()])];
  }

  laneOf({ lane, file }: Pick<HaltDetails, "lane" | "file">): string | undefined {
    return lane ?? this.laneOfFile.get(file ?? "");
  }

  sourceOf(lane: string): string | undefined {
    return this.sources.get(lane)?.table;
  }

  /** Its one table, or else the lane's own name. `find` takes either. */
  nameOf(lane: string): string {
    const { table, isSure } = this.sources.get(lane) ?? {};
    const [only, other] = this.targets.get(lane) ?? [];
    return (isSure ? table : undefined) ?? (other === undefined ? only : undefined) ?? lane;
  }

  /** The lanes of a table, by its name in the source or in the target, or the lane of that name. */
  find(typed: string): string[] {
    if (this.lanes.includes(typed)) return [typed];
    const matching = (names: (lane: string) => readonly (string | undefined)[]) =>
      this.lanes.flatMap((lane) =>
        names(lane).flatMap((name) => (name && isCalled(parseTableName(name), typed) ? { lane, name } : [])),
      );
    const bySource = matching((lane) => [this.sourceOf(lane)]);
    const byTarget = matching((lane) => [
      ...(this.targets.get(lane) ?? []),
      ...this.halts.flatMap((halt) => (this.laneOf(halt) === lane ? halt.table : [])),
    ]);
    const found = bySource.length > 0 ? bySource : byTarget;
    const exact = found.filter(({ name }) => name === typed);
    const meant = exact.length > 0 ? exact : found;
    const [one, other] = new Set(meant.map(({ name }) => name));
    if (other !== undefined)
      throw new UsageError(`${typed} could mean ${one} or ${other}. Give the table's full name.`);
    return [...new Set(meant.map(({ lane }) => lane))];
  }

  /** The halts at the file of that name, or else those of that table. */
  haltsOf(typed: string): HaltDetails[] {
    const atFile = this.halts.filter(({ file }) => file === typed);
    if (atFile.length > 0) return atFile;
    const lanes: readonly (string | undefined)[] = this.find(typed);
    return this.halts.filter((halt) => lanes.includes(this.laneOf(halt)));
  }
}

export const laneNamesOf = ({ token, halts, facts }: StoredState, files?: KnownLanes["files"]): LaneNames =>
  new LaneNames({ cursors: token.lanes, halts, facts, files });
