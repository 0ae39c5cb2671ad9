/** Lists the schema changes that wait, with what the stream will do at each. */
import type { StreamSettings } from "../../config/stream.ts";
import { ENGINES } from "../../engines/index.ts";
import { parseTableName } from "../../mapping/names.ts";
import { type Control, qualifiedName } from "../../model/change.ts";
import type { Catalog } from "../../model/row.ts";
import { cannotFollow, notFollowed } from "../../pipeline/ddl/halts.ts";
import { staleFact } from "../../pipeline/ddl/review.ts";
import type { StoredProgress } from "../../pipeline/preview.ts";
import { remainderOf } from "../../schema/follow/ahead.ts";
import { describeDdl } from "../../schema/follow/describe.ts";
import { planDdl } from "../../schema/follow/index.ts";
import { Shapes } from "../../schema/follow/shapes.ts";
import type { Problem, Problems } from "./problems.ts";

const FIXED_BY_DDL = ["unknown-table", "unknown-column", "bad-value", "no-key", "mapping", "ddl"];

export class DdlCheck {
  private readonly records: { readonly control: Control; readonly file: string }[] = [];
  /** The target tables that the waiting changes make or alter, in lower case. */
  private readonly altered = new Set<string>();

  constructor(
    private readonly settings: StreamSettings,
    private readonly catalog: Catalog,
  ) {}

  add(control: Control, file: string): void {
    if (control.ddl) this.records.push({ control, file });
  }

  /** Whether a table has rows is not asked, since the rows that wait would change the answer. */
  async report({ sourceTables = [], facts = {} }: StoredProgress, problems: Problems): Promise<void> {
    const { settings, catalog } = this;
    if (this.records.length === 0) return;
    const dialect = await ENGINES[catalog.engine].ddl();
    const isStale = (column: string) => staleFact(column) in facts;
    const shapes = new Shapes({ settings, catalog, dialect, sources: sourceTables.map(parseTableName), isStale });
    const all = [];
    for (const { control, file } of this.records) {
      for (const ddl of (await control.ddl?.read()) ?? []) all.push({ ddl, at: { file, line: control.line } });
    }
    const changes = all.map(({ ddl }) => ddl);
    for (const [place, { ddl, at }] of all.entries()) {
      const left = settings.onDdl === "halt" ? remainderOf(ddl, changes.slice(place + 1), shapes) : ddl;
      const steps = left ? planDdl(left, shapes) : [];
      if (steps.length === 0) continue;
      const statements = steps.flatMap((step) => step.statements);
      const refusal = steps.find((step) => step.refusal)?.refusal;
      const halts =
        settings.onDdl !== "ignore" && (refusal || (settings.onDdl === "halt" && steps.some(({ matters }) => matters)));
      const sql = statements.map((each) => `${each};`).join(" ");
      const remedy =
        settings.onDdl === "apply"
          ? `The stream will run: ${sql}`
          : `The stream will only log it.${sql && ` To follow it: ${sql}`}`;
      const cause = `the source ${describeDdl(ddl)}`;
      if (halts) problems.halt((refusal ? cannotFollow(ddl, at, refusal) : notFollowed(ddl, at, statements)).details);
      else problems.warn({ code: "ddl", cause, remedy, table: qualifiedName(ddl.table), ...at });
      if (settings.onDdl !== "apply") continue;
      const tables = ddl.action === "rename-table" ? [ddl.table, ddl.to] : [ddl.table];
      for (const { name } of tables.flatMap((table) => shapes.destinations(table)))
        this.altered.add(qualifiedName(name).toLowerCase());
    }
  }

  /** Rows are checked against the tables as they are now, which proves nothing of a table that will have changed. */
  readonly revise = ({ code, table = "" }: Problem): Partial<Problem> =>
    FIXED_BY_DDL.includes(code) && this.altered.has(table.toLowerCase())
      ? { severity: "warning", remedy: "A schema change that waits may put this right." }
      : {};
}
