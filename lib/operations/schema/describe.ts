/** The SQL that would let a stream's files be applied. This is `tidegate schema`. */
import { ENGINES } from "../../engines/index.ts";
import type { Engine } from "../../model/change.ts";
import type { HaltDetails } from "../../model/errors.ts";
import type { Catalog } from "../../model/row.ts";
import { NO_CATALOG } from "../../pipeline/options.ts";
import { Preview, type PreviewOptions, type StoredProgress } from "../../pipeline/preview.ts";
import { draftGrowth } from "../../schema/draft/growth.ts";
import { draftChanges } from "../../schema/draft/index.ts";
import { explainUnnamed } from "../../schema/halts.ts";
import { Survey } from "../../schema/survey/index.ts";
import { Problems } from "../check/problems.ts";

export type Description = Awaited<ReturnType<typeof describeSchema>>;

/** How much of a stream is read. */
interface Scope {
  /** What it has applied is left unread. */
  readonly progress?: StoredProgress;
  /** Files that were applied, and are read again. It is no problem if one no longer fits its table. */
  readonly applied?: ReadonlySet<string>;
  readonly untilMs?: number;
}

/** With a catalog, only what it lacks. With an engine, everything. The problems say why the steps may not be all. */
export async function describeSchema(source: PreviewOptions, target: Catalog | Engine, scope: Scope = {}) {
  if (typeof target !== "string") return (await describe(source, target, false, scope)).description;
  const { schemas = [] } = source.settings;
  const { schemasAreDatabases } = await ENGINES[target].ddl();
  // The default schema is then whichever database the URL will name.
  const defaultSchema = (schemasAreDatabases && schemas[0]) || NO_CATALOG.defaultSchema;
  const empty = { ...NO_CATALOG, engine: target, defaultSchema, schemas };
  const { description, colliding } = await describe(source, empty, true, scope);
  if (colliding.size === 0 || schemasAreDatabases) return description;
  // Tables of one name can be told apart only by creating their source schemas.
  const withSchemas = { ...empty, schemas: [...new Set([...schemas, ...colliding])] };
  return (await describe(source, withSchemas, true, scope)).description;
}

async function describe(source: PreviewOptions, catalog: Catalog, offline: boolean, scope: Scope) {
  const { progress, applied, untilMs = Number.POSITIVE_INFINITY } = scope;
  const { settings, clock } = source;
  const problems = new Problems();
  const note = (halt: HaltDetails) => problems.halt(explainUnnamed(halt));
  // Files that wait at a gap, or that break the rule of one lane, have tables too.
  const everyFile = {
    ...settings,
    order: settings.order === "sequence" ? "name" : settings.order,
    commit: { ...settings.commit, rule: "getchanges" },
  } as typeof settings;
  const preview = new Preview({ ...source, settings: everyFile }, catalog, progress);
  const ddl = await ENGINES[catalog.engine].ddl();
  const survey = new Survey(settings, catalog, ddl);
  const { waiting } = await preview.list();
  const filesRead = await preview.read(waiting, {
    event: (event, origin) => survey.add(event, origin),
    halt({ details }) {
      if (details.code === "unknown-table" || !applied?.has(details.file ?? "")) note(details);
    },
    goOn: () => clock.now() < untilMs,
  });
  if (filesRead < waiting.length) {
    problems.ranOutOfTime(filesRead, waiting.length, "Run this again once the stream has applied those.");
  }
  const { changes, halts } = draftChanges(survey.tables, { catalog, settings, ddl, unattended: false, offline });
  halts.forEach(note);
  changes.push(...draftGrowth(survey.tables, catalog, ddl));
  const wanted = changes.filter(({ action }) => action !== "add-column" || settings.onUnknownColumn !== "ignore");
  const description = { engine: catalog.engine, files: waiting.length, steps: wanted, problems: problems.list() };
  return { description, colliding: survey.collidingSchemas };
}
