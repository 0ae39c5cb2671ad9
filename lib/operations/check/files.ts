/** Reads the waiting files once, and shows each change to every check. */

import type { TargetCatalog } from "../../apply/facts.ts";
import type { StreamSettings } from "../../config/stream.ts";
import type { Database } from "../../engines/database.ts";
import { ENGINES } from "../../engines/index.ts";
import type { Work } from "../../inbox/inbox.ts";
import { Mapper } from "../../mapping/mapper.ts";
import { Halt, type HaltDetails } from "../../model/errors.ts";
import type { Catalog } from "../../model/row.ts";
import type { PartitionDescription } from "../../pipeline/partitions/describe.ts";
import { planStream } from "../../pipeline/plan.ts";
import { Policy } from "../../pipeline/policy.ts";
import { Preview, type PreviewOptions, type StoredProgress } from "../../pipeline/preview.ts";
import { isAllowed, type SchemaChange } from "../../schema/change.ts";
import { draftChanges } from "../../schema/draft/index.ts";
import { explainUnnamed } from "../../schema/halts.ts";
import { Survey } from "../../schema/survey/index.ts";
import { DdlCheck } from "./ddl.ts";
import { type Problem, Problems } from "./problems.ts";
import { checkRights } from "./rights.ts";
import { RowCheck } from "./rows.ts";
import { checkOtherStreams, PartitionCheck } from "./stream.ts";
import { checkCascades, checkForeignKeys, checkMissing, checkNewKeys, checkRefusals, checkRowByRow } from "./tables.ts";
import { ValueCheck } from "./values.ts";

export interface Coverage {
  /** Files that wait to be applied. */
  readonly files: number;
  readonly filesRead: number;
  readonly changes: number;
  readonly tables: number;
  readonly partitions?: readonly PartitionDescription[];
}

interface Parts {
  readonly stream: string;
  readonly problems: Problems;
  readonly untilMs: number;
  readonly progress: StoredProgress;
  readonly catalog: Catalog;
  /** Undefined if it cannot be reached. The files are then checked by themselves. */
  readonly database?: Database | undefined;
}

export async function checkFiles(source: PreviewOptions, parts: Parts): Promise<Coverage> {
  const { settings, clock } = source;
  const { problems, catalog, database, progress, untilMs } = parts;
  const policy = new Policy(settings, progress.directives);
  // Whether a bad value halts is known only at the end, since the stream may widen its column.
  const ofChanges = new Problems();
  const found = (halt: HaltDetails, isSure = true) => {
    const halts = isSure && policy.rejectionFor(new Halt(halt)) === undefined;
    ofChanges.add(halts ? "halt" : "warning", halt);
  };
  const engine = await ENGINES[catalog.engine].check();
  const values = database && new ValueCheck(database, engine, found);
  const warn = (code: string, message: string) =>
    code !== "unknown-column" && source.report({ event: "warning", code, message });
  // The survey lists every unknown column, where the mapper would halt at the first.
  const mapper = new Mapper({ ...settings, onUnknownColumn: "ignore" }, catalog, warn, progress, parts.stream);
  const rows = values && new RowCheck(settings, catalog, mapper, values, found);
  const ddl = await ENGINES[catalog.engine].ddl();
  const survey = new Survey(settings, catalog, ddl);
  const waitingDdl = new DdlCheck(settings, catalog);
  const preview = new Preview(source, database && catalog, progress);

  const { work, waiting } = await preview.list();
  checkListing(work, waiting.length, source, problems);
  if (database) await checkOtherStreams(database, { ...source, stream: parts.stream, catalog, work }, problems);
  const partitions = new PartitionCheck(settings, catalog);
  let changes = 0;
  const filesRead = await preview.read(waiting, {
    event(event, origin) {
      if (event.kind === "change") changes++;
      else if (event.kind === "control") waitingDdl.add(event, origin.file);
      if (event.kind === "change") partitions.add(origin.lane, event.layout.table);
      survey.add(event, origin);
      if (event.kind === "change") rows?.add(event, origin);
    },
    halt: ({ details }) => problems.halt(explainUnnamed(details)),
    async goOn() {
      if (values?.isFull) await values.ask();
      return clock.now() < untilMs;
    },
  });
  await values?.ask();
  mapper.endOfInput();

  if (database && rows) {
    const { changes: needed, halts } = draftChanges(survey.tables, { catalog, settings, ddl, unattended: true });
    const own = needed.filter((change) => isAllowed(change, settings));
    const uses = [...rows.uses.values()];
    await waitingDdl.report(progress, problems);
    checkMissing(needed, settings, ofChanges);
    for (const halt of halts) problems.halt(halt);
    problems.absorb(ofChanges, (problem) => ({ ...waitingDdl.revise(problem), ...widened(problem, own) }));
    checkNewKeys(own, survey, problems);
    await checkRights(await engine.readGrants(database), { settings, catalog, uses, changes: own }, problems);
    const isReplica = settings.constraints === "replica";
    checkRefusals(uses, engine, isReplica, problems);
    if (!isReplica) {
      checkForeignKeys(uses, problems);
      checkCascades(uses, catalog as TargetCatalog, settings.commit, problems);
    }
    checkRowByRow(uses, problems);
  }
  if (filesRead < waiting.length) {
    const remedy = "Check the rest with PATH and --to, from where both can be reached.";
    problems.ranOutOfTime(filesRead, waiting.length, remedy);
  } else if (progress.cursors.size === 0) await checkTransactions(source, work, parts);
  return {
    files: waiting.length,
    filesRead,
    changes,
    tables: survey.tables.length,
    partitions: partitions.describe(work, progress.facts),
  };
}

function checkListing(work: Work, files: number, { inbox }: PreviewOptions, problems: Problems): void {
  for (const halt of work.haltsByLane?.values() ?? (work.halt ? [work.halt] : [])) problems.halt(halt.details);
  for (const { message } of work.waiting) {
    problems.warn({ code: "waiting", cause: "some files are held back, and were not checked", remedy: message });
  }
  if (files > 0 || work.halt || work.waiting.length > 0) return;
  problems.warn({ code: "no-files", cause: `no file in ${inbox.location} waits to be applied`, remedy: "" });
}

function widened({ code, table, column }: Problem, changes: readonly SchemaChange[]) {
  const change = changes.find(
    (each) => each.action === "widen-column" && each.table === table && each.column === column,
  );
  if (code !== "bad-value" || !change) return {};
  return { severity: "warning", remedy: `The stream will widen it: ${change.statements[0]}` } as const;
}

const OF_TRANSACTIONS = ["transaction-mismatch", "source-reset", "expression"];

/** Only the run's own loop follows transactions from file to file. It can be tried from a stream's start alone. */
async function checkTransactions(source: PreviewOptions, work: Work, parts: Parts) {
  const { stream, problems, catalog, database, untilMs } = parts;
  const settings: StreamSettings = { ...source.settings, onUnknownColumn: "ignore", parallel: 1, haltScope: "stream" };
  const isWhole =
    database !== undefined && !problems.list().some(({ code }) => code === "unknown-table" || code === "bad-value");
  const options = {
    ...source,
    stream,
    settings,
    catalog: isWhole ? catalog : undefined,
    findWork: async () => work,
    report: () => undefined,
    onPlanned: () => undefined,
    shouldStop: () => source.clock.now() >= untilMs,
  };
  const { halt, waiting } = await planStream(options);
  if (halt && OF_TRANSACTIONS.includes(halt.code)) problems.halt(halt);
  for (const { message } of waiting.filter(({ reason }) => reason === "commit-record")) {
    problems.warn({
      code: "waiting",
      cause: message.replace(/\.$/, ""),
      remedy: "Its rows are applied once that comes.",
    });
  }
}
