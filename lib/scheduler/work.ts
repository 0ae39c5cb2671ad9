/** Finds a run's work, listing no more than it must. */
import type { History, Work } from "../inbox/inbox.ts";
import { EVERYTHING, type Listing, LONGEST_SLEEP_MS, listSettled } from "../inbox/listing.ts";
import { reachedBy } from "../inbox/order.ts";
import { assignLanes } from "../inbox/tables.ts";
import { findWaits } from "../inbox/waits.ts";
import { planWork, scopeOf } from "../inbox/work.ts";
import type { LaneCheckpoint } from "../state/checkpoint.ts";
import { fromCursors, listLanes } from "./listing.ts";
import type { Claimed, WakeContext } from "./options.ts";
import type { Plan } from "./plan.ts";
import type { Listed } from "./tallies.ts";
import { withTiedLanes } from "./tied-lanes.ts";

/** A reload stays with the stream, but needs no more listing once its table has a cursor. */
const mayPointIntoHistory = ({ directives, cursors }: History): boolean =>
  directives.some(
    ({ kind, file }) => kind !== "reload" || ![...cursors.values()].some((cursor) => cursor.file.startsWith(file)),
  );

export class WorkFinder {
  /** The last listing. */
  listed: Listed | undefined;
  /** When the last audit began. */
  auditedMs: number | undefined;
  /** The plan's listing serves once, and only if the token has not moved since. */
  isFresh = true;

  constructor(
    private readonly options: WakeContext,
    private readonly plan: Plan,
    private readonly startedMs: number,
  ) {
    this.listed = plan.listed;
  }

  async find(history: History, claimed: Claimed): Promise<Work> {
    const { inbox, settings, report } = this.options;
    const isAudit = this.plan.run === "audit";
    const listing = await this.list(history, claimed);
    const cursors = new Map([...history.cursors].filter(([lane]) => listing.lanes?.has(lane) ?? true));
    const files = assignLanes(listing.files, history.cursors, [], history.tables);
    const waits = findWaits({ ...listing, files }, reachedBy(cursors, settings.order), settings, history.directives);
    this.listed = { listing, isAudit, ...waits };
    this.isFresh = false;
    if (isAudit) this.auditedMs = this.startedMs;
    return await planWork(inbox, listing, history, settings, { audit: isAudit, report });
  }

  private async list(history: History, claimed: Claimed): Promise<Listing> {
    const { options, plan, listed } = this;
    const { inbox, settings, clock } = options;
    const intoHistory = mayPointIntoHistory(history);
    const narrow = plan.run === "lanes" && !intoHistory ? listed?.listing.lanes : undefined;
    const wanted = narrow && this.lanesFor(narrow, history, claimed);
    if (listed && this.isFresh) {
      const { lanes } = listed.listing;
      const covers = lanes ? wanted && [...wanted].every((lane) => lanes.has(lane)) : !intoHistory;
      if (listed.isAudit || (covers && plan.run !== "audit")) return listed.listing;
    }

    const lanes: Record<string, LaneCheckpoint> = { ...(!intoHistory && plan.checkpoint.lanes) };
    for (const [lane, { file }] of history.cursors) lanes[lane] = { file };
    const named = plan.named.map(({ name }) => name);
    const sleepMs = listed ? -1 : LONGEST_SLEEP_MS;
    const isListable = (name: string) => lanes[name]?.file ?? lanes[name]?.next;
    const some =
      wanted && [...wanted].every(isListable)
        ? await listLanes(options, lanes, { lanes: wanted, named: plan.named }, sleepMs)
        : undefined;
    const scope = () => (plan.run === "audit" ? EVERYTHING : fromCursors(lanes, scopeOf(history, named).names));
    // A new lane that turned up among the others' keys may have been seen only in part.
    const listing =
      some && some.lanes?.size === wanted?.size ? some : await listSettled(inbox, settings, scope(), clock, sleepMs);
    // Files that have had their wait for stragglers do not wait again.
    return { ...listing, settledMs: Math.max(listing.settledMs, listed?.listing.settledMs ?? 0) };
  }

  /** Undefined for all. A new lane may belong with others that are as new. */
  private lanesFor(listed: ReadonlySet<string>, history: History, claimed: Claimed): Set<string> | undefined {
    const isNew = (lane: string) => !history.cursors.has(lane) && !this.plan.checkpoint.lanes[lane]?.halt;
    if ([...listed].some(isNew)) return undefined;
    return withTiedLanes(listed, { ...history, ...claimed }, this.options);
  }
}
