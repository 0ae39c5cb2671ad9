/** Reads a stream's files as a run would, but applies nothing and goes on past a file that halts. */

import type { SourceEntry } from "../commit/transaction.ts";
import type { StreamSettings } from "../config/stream.ts";
import type { History, Lane, LaneFile, ListableInbox, Work } from "../inbox/inbox.ts";
import { compareAcrossLanes } from "../inbox/order.ts";
import { workFinder } from "../inbox/work.ts";
import type { StoredTables } from "../mapping/history.ts";
import { Mapper } from "../mapping/mapper.ts";
import type { SourceEvent } from "../model/change.ts";
import type { Clock } from "../model/clock.ts";
import { Halt } from "../model/errors.ts";
import type { Report } from "../model/events.ts";
import type { Catalog } from "../model/row.ts";
import { StreamReader } from "./read/index.ts";
import { Reporter } from "./reporter.ts";

export interface PreviewOptions {
  readonly inbox: ListableInbox;
  readonly settings: StreamSettings;
  readonly clock: Clock;
  /** Hears the readers' warnings. */
  readonly report: Report;
}

export interface EventOrigin {
  readonly file: string;
  readonly lane: string;
  readonly format: string;
}

export interface WaitingFile {
  readonly lane: Lane;
  readonly file: LaneFile;
}

export interface Visitor {
  /** May throw a `Halt`, which goes to `halt` with its file and line. */
  event(event: SourceEvent, origin: EventOrigin): void;
  halt(halt: Halt): void;
  /** Awaited after each batch. Reading stops if it gives false. */
  goOn?(): boolean | Promise<boolean>;
}

/** How far a stream has got. */
export type StoredProgress = Omit<History, "sameContent" | "tables"> & StoredTables;

export const NO_PROGRESS: StoredProgress = { cursors: new Map(), directives: [], ledger: { read: async () => [] } };

export class Preview {
  private readonly reader: StreamReader;
  private readonly tables: History["tables"];

  /** The catalog names the columns of files that do not. */
  constructor(
    private readonly options: PreviewOptions,
    catalog: Catalog | undefined,
    private readonly progress = NO_PROGRESS,
  ) {
    const mapper = new Mapper(options.settings, catalog, () => undefined, progress);
    const reporter = { warn: new Reporter(options.report).warn, format: () => undefined };
    const { inbox, settings, clock } = options;
    this.tables = mapper.tables;
    this.reader = new StreamReader({ inbox, settings, clock, reporter, state: progress }, mapper);
  }

  /** What a run would read next, though with no wait for stragglers. */
  async list(): Promise<{ work: Work; waiting: WaitingFile[] }> {
    const { inbox, settings, clock, report } = this.options;
    const findWork = workFinder(inbox, { ...settings, settleSeconds: 0 }, { clock, report, audit: true });
    const work = await findWork({
      ...this.progress,
      tables: this.tables,
      sameContent: (file, part) => this.reader.files.sameContent(file, part),
    });
    const skipped = this.progress.directives.filter(({ kind }) => kind === "skip-file").map(({ file }) => file);
    const waiting = inTurn(work.lanes).filter(({ file }) => !skipped.includes(file.name));
    return { work, waiting };
  }

  /** Returns how many files it read to their end. A broken source transaction stops nothing here. */
  async read(waiting: readonly WaitingFile[], visitor: Visitor): Promise<number> {
    const wanted = new Set(waiting.map(({ file }) => file));
    const chosen = [...new Set(waiting.map(({ lane }) => lane))].map((lane) => ({
      ...lane,
      files: lane.files.filter((file) => wanted.has(file)),
    }));
    const lanes = this.reader.lanes({ lanes: chosen, waiting: [] }, this.progress.cursors, {
      isAnswered: () => true,
      skipsFile: () => false,
      warn: () => undefined,
      onUnreadable: visitor.halt,
    });
    for await (const batch of lanes.read(() => false)) {
      for (const item of batch)
        if (item.kind === "transaction") for (const entry of item.entries) visit(entry, visitor);
      if ((await visitor.goOn?.()) === false) break;
    }
    return lanes.filesRead;
  }
}

function visit(entry: SourceEntry, visitor: Visitor): void {
  if (entry.kind !== "change" && entry.kind !== "control") return;
  const [event, origin] =
    entry.kind === "change" ? [entry.change, entry.position.origin] : [entry.control, entry.origin];
  try {
    visitor.event(event, { file: origin.file.name, lane: origin.lane.name, format: origin.format });
  } catch (error) {
    if (!(error instanceof Halt)) throw error;
    visitor.halt(error.at(origin.file.name, event.line));
  }
}

/** The earliest file first, though never ahead of one before it in its own lane. */
function inTurn(lanes: readonly Lane[]): WaitingFile[] {
  const ranked = lanes.flatMap((lane) => {
    let latest: LaneFile | undefined;
    return lane.files.map((file) => {
      if (!latest || compareAcrossLanes(file, latest) > 0) latest = file;
      return { lane, file, turn: latest };
    });
  });
  return ranked.sort((one, other) => compareAcrossLanes(one.turn, other.turn));
}
