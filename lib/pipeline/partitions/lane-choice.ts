/** Chooses the lanes that a run applies: those of its own partition that are not halted, paused or waiting for one that is. */
import { tiesOf } from "../../apply/tables/ties.ts";
import type { FactChanges, StreamState, Target } from "../../apply/target.ts";
import type { StreamSettings } from "../../config/stream.ts";
import { homeLane, type Work } from "../../inbox/inbox.ts";
import { parsePath } from "../../inbox/names.ts";
import { inTableFolder } from "../../inbox/tables.ts";
import { existingTargets } from "../../mapping/names.ts";
import { madeUpRoutes } from "../../mapping/routes.ts";
import { qualifiedName, type TableName } from "../../model/change.ts";
import { Fenced, type HaltDetails } from "../../model/errors.ts";
import type { Waiting } from "../../model/events.ts";
import type { Catalog } from "../../model/row.ts";
import { laneFacts, parallelOf, setLaneFacts } from "../../state/lane-facts.ts";
import { smallestLoadsFirst } from "../loads/order.ts";
import { NO_CATALOG, type RunOptions } from "../options.ts";
import { firstTables } from "./first-tables.ts";
import { heldBy, type LaneTables } from "./graph.ts";
import { NewTables } from "./new-tables.ts";
import { reassignment, withSeen } from "./owners.ts";

export interface Chosen {
  /** All that waits in the run's partition. */
  readonly own: Work;
  /** The part of it that can go on. */
  readonly work: Work;
  readonly newTables?: NewTables | undefined;
}

function targetsOf(source: TableName, settings: StreamSettings, catalog: Catalog): string[] {
  const tables =
    catalog === NO_CATALOG
      ? madeUpRoutes({ table: source, columns: [] }, settings).map(({ table }) => table)
      : existingTargets(qualifiedName(source), settings, catalog);
  return tables.map(qualifiedName);
}

/** The lanes that have anything to do, with the tables that their files' paths name. */
export function lanesOf(work: Work, settings: StreamSettings, catalog: Catalog): Map<string, string[]> {
  const idle = [...[...work.settled, ...work.waiting].map(({ lane }) => lane), ...(work.haltsByLane?.keys() ?? [])];
  const lanes = new Map<string, string[]>(idle.map((lane) => [lane, []]));
  for (const lane of [...(work.heldLoads ?? []), ...work.lanes]) {
    const source = lane.files[0]?.table;
    lanes.set(homeLane(lane), source ? targetsOf(source, settings, catalog) : []);
  }
  return lanes;
}

export class LaneChoice {
  /** The lanes that have halted in this run, under `haltScope: "lane"`. */
  readonly halts = new Map<string, HaltDetails>();
  /** The lanes that other partitions run. */
  othersLanes: readonly string[] = [];
  /** Tables that rows have named, and that are not stored yet. */
  private readonly found: [lane: string, table: string][] = [];
  private readonly lookedInto = new Set<string>();
  /** Another runner has given the stream another `parallel` since this run set its own. */
  isSuperseded = false;
  private isCurrent = false;

  constructor(private readonly options: Pick<RunOptions, "stream" | "settings" | "partition" | "inbox">) {}

  /** Undefined if it has changed the stream's state, which must then be claimed again. */
  async choose(
    all: Work,
    target: Target,
    { facts, token }: StreamState,
    catalog: Catalog,
  ): Promise<Chosen | undefined> {
    const { stream, settings, partition } = this.options;
    const parallel = partition === undefined ? 1 : settings.parallel;
    const paused = laneFacts("paused", facts);
    this.isSuperseded = this.isCurrent && parallelOf(facts) !== parallel;
    if (this.isSuperseded) throw new Fenced(`stream "${stream}" now has another "parallel"`);
    this.isCurrent = parallelOf(facts) === parallel;
    const runsAllLanes = this.isCurrent && parallel === 1 && settings.haltScope === "stream" && paused.size === 0;
    if (runsAllLanes || !target.reassign || (all.halt && !all.haltsByLane)) return { own: all, work: all };

    const seen = lanesOf(all, settings, catalog);
    for (const [lane, { done }] of token.lanes) if (done && !seen.has(lane)) seen.set(lane, []);
    if (parallel > 1) await this.lookIntoUnknown(all, withSeen(facts, seen), catalog);
    for (const [lane, table] of this.found) seen.set(lane, [...(seen.get(lane) ?? []), table]);
    const wanted = { parallel, partition, lanes: seen, ties: tiesOf(catalog, settings.constraints) };
    if (reassignment(facts, wanted)) {
      await target.reassign(stream, (latest) => reassignment(latest, wanted));
      return undefined;
    }

    const owners = laneFacts("owner", facts);
    const isOwn = (lane: string) => owners.get(lane) === partition;
    this.othersLanes = [...owners.keys()].filter((lane) => !isOwn(lane));
    // A lane that halted here and has moved since is tried again by its new partition.
    for (const lane of this.othersLanes) this.halts.delete(lane);
    const prunable = all.pruned.length > 0 ? await target.readLedger(stream, all.pruned) : [];
    const pruned = prunable.filter(({ lane }) => isOwn(lane)).map(({ file }) => file);
    const own = { ...only(all, isOwn), pruned };
    if (settings.haltScope === "lane") {
      for (const [lane, halt] of own.haltsByLane ?? []) this.halt(lane, halt.details);
    }

    const tables: LaneTables = withSeen(facts, seen);
    const held = heldBy([...this.halts.keys(), ...paused.keys()], tables, wanted.ties);
    const ready = { ...only(own, (lane) => !held.has(lane)), heldLoads: all.heldLoads };
    const isApart = settings.parallel > 1 || settings.haltScope === "lane";
    const free = isApart ? smallestLoadsFirst(ready, tables, wanted.ties) : ready;
    const waits = [...new Set(own.lanes.map(homeLane))].flatMap((lane) => this.waitOf(lane, held.get(lane), paused));
    const mayBeTied = parallel > 1 || tables.size > 1;
    return {
      own,
      work: { ...free, waiting: [...free.waiting, ...waits] },
      newTables: mayBeTied ? new NewTables(tables, (...pair) => this.found.push(pair)) : undefined,
    };
  }

  /** Stops the lane that a halt is in. Returns false if the halt must stop the whole run instead. */
  haltLaneOf(halt: HaltDetails, work: Work | undefined): boolean {
    const lane = work?.lanes.find(({ files }) => files.some(({ name }) => name === halt.file));
    if (this.options.settings.haltScope !== "lane" || !lane || this.halts.has(homeLane(lane))) return false;
    this.halt(homeLane(lane), halt);
    return true;
  }

  /** Stores this run's halts. If it `triedAll` its lanes, their older halts are removed. */
  haltFacts({ facts }: StreamState, triedAll: boolean): FactChanges {
    const others = new Set(this.othersLanes);
    const over = triedAll ? [...laneFacts("halt", facts).keys()].filter((lane) => !others.has(lane)) : [];
    return setLaneFacts("halt", [...over.map((lane) => [lane, undefined] as const), ...this.halts]);
  }

  private async lookIntoUnknown({ lanes }: Work, known: LaneTables, catalog: Catalog): Promise<void> {
    for (const lane of lanes) {
      const [name, file] = [homeLane(lane), lane.files.find(({ size }) => size > 0)];
      if (!file || known.get(name)?.length || this.lookedInto.has(name) || inTableFolder(parsePath(file.name)))
        continue;
      for (const source of await firstTables(file, this.options, catalog)) {
        for (const table of targetsOf(source, this.options.settings, catalog)) this.found.push([name, table]);
      }
      this.lookedInto.add(name);
    }
  }

  private halt(lane: string, details: HaltDetails): void {
    const sensitive = this.options.settings.logValues ? details.sensitive : undefined;
    this.halts.set(lane, { ...details, sensitive, lane });
  }

  private waitOf(lane: string, cause: string | undefined, paused: ReadonlyMap<string, true>): Waiting[] {
    if (cause === undefined || this.halts.has(lane)) return [];
    if (paused.has(lane)) return [{ lane, reason: "paused", message: `Lane "${lane}" is paused.` }];
    const message = `Lane "${lane}" depends on the tables of lane "${cause}", which is ${paused.has(cause) ? "paused" : "halted"}.`;
    return [{ lane, reason: "other-lane", message }];
  }
}

function only(work: Work, keeps: (lane: string) => boolean): Work {
  const haltsByLane = new Map([...(work.haltsByLane ?? [])].filter(([lane]) => keeps(lane)));
  return {
    lanes: work.lanes.filter((lane) => keeps(homeLane(lane))),
    waiting: work.waiting.filter(({ lane }) => keeps(lane)),
    settled: work.settled.filter(({ lane }) => keeps(lane)),
    pruned: work.pruned,
    haltsByLane,
    halt: [...haltsByLane.values()][0],
  };
}
