/** Sorts a stream's changes by the target table that its mapping gives them. */

import type { TableSettings } from "../../config/mapping.ts";
import type { StreamSettings } from "../../config/stream.ts";
import { ComputedColumns } from "../../mapping/computed.ts";
import { findTable, targetsOf } from "../../mapping/names.ts";
import { untypedFields } from "../../mapping/routes.ts";
import { type Change, type Layout, qualifiedName, type SourceEvent, type TableName } from "../../model/change.ts";
import { Halt } from "../../model/errors.ts";
import type { FilePosition } from "../../model/events.ts";
import type { Catalog, TargetName } from "../../model/row.ts";
import type { DdlDialect } from "../dialect.ts";
import { tooMany } from "../halts.ts";
import { guesser } from "../types/guess.ts";
import type { SurveyContext } from "./column.ts";
import { TableSurvey } from "./table.ts";
import { REMEMBERED_VALUES } from "./uniqueness.ts";

const MAX_TABLES = 10_000;

interface Route {
  readonly table: TableSurvey;
  readonly settings: TableSettings;
  /** Adds the columns of `set`, whose types are then guessed like any other's. */
  extend(change: Change, file: string): Change;
}

export class Survey {
  private readonly colliding = new Set<string>();
  /** The source schemas of tables that have no `target`. */
  private readonly schemas = new Set<string>();
  private readonly surveys = new Map<string, TableSurvey>();
  /** By target table: the source table that lands there with no `target` to say so. */
  private readonly sources = new Map<TableSurvey, TableName>();
  private readonly routes = new WeakMap<Layout, readonly Route[]>();
  private readonly context: SurveyContext;

  constructor(
    private readonly settings: StreamSettings,
    private readonly catalog: Catalog,
    { limits }: DdlDialect,
  ) {
    const { values } = settings;
    this.context = { limits, values, guess: guesser(limits, values), budget: { left: REMEMBERED_VALUES } };
  }

  /** The source schemas that cannot fall back to the default one: they share a table's name, or the source has that one too. */
  get collidingSchemas(): Set<string> {
    const others = [...this.schemas].filter((name) => name.toLowerCase() !== this.catalog.defaultSchema.toLowerCase());
    return new Set([...this.colliding, ...(others.length < this.schemas.size ? others : [])]);
  }

  get tables(): TableSurvey[] {
    return [...this.surveys.values()];
  }

  /** Throws a `Halt` the first time that it meets a layout which the mapping refuses. */
  add(event: SourceEvent, { file, format }: { readonly file: string; readonly format: string }): void {
    const layout = event.kind === "change" || event.kind === "control" ? event.layout : undefined;
    if (!layout) return;
    const at = { file, line: event.line };
    let routes = this.routes.get(layout);
    if (routes === undefined) {
      this.routes.set(layout, []);
      const targets = targetsOf(layout.table, this.settings, this.catalog);
      routes = targets.map(({ name, settings }) => this.route(layout.table, name, settings, at));
      this.routes.set(layout, routes);
      for (const { table } of routes) table.formats.add(format);
    }
    for (const { table, settings, extend } of routes) {
      if (event.kind === "change") table.add(extend(event, file), settings, file);
      else table.describe(ComputedColumns.of(settings)?.layoutOf(layout) ?? layout, settings, at);
    }
  }

  private route(source: TableName, wanted: TargetName, settings: TableSettings, at: FilePosition): Route {
    const { schema, name }: TargetName = findTable(wanted, this.catalog) ?? wanted;
    const id = JSON.stringify([schema, name]);
    if (this.surveys.size === MAX_TABLES && !this.surveys.has(id)) throw tooMany("tables", MAX_TABLES);
    const table = this.surveys.get(id) ?? new TableSurvey({ schema, name }, at, this.context);
    this.surveys.set(id, table);
    if (settings.target === undefined) this.refuseCollision(table, source);
    const [computed, fields] = [ComputedColumns.of(settings), untypedFields(settings, this.settings.values)];
    const extend = (change: Change, file: string) =>
      computed?.extend(change, { file, stream: "stream" }, fields, true) ?? change;
    return { table, settings, extend };
  }

  private refuseCollision(table: TableSurvey, source: TableName): void {
    if (source.schema !== undefined) this.schemas.add(source.schema);
    const other = this.sources.get(table);
    if (other?.schema === undefined) this.sources.set(table, source);
    if (other?.schema === undefined || source.schema === undefined || other.schema === source.schema) return;
    this.colliding.add(other.schema).add(source.schema);
    const [first, second, target] = [other, source, table.name].map(qualifiedName);
    throw new Halt({
      code: "mapping",
      cause: `the source tables "${first}" and "${second}" would both be written to ${target}`,
      remedy: `Under "tables", give "${second}" its own "target". Or create their schemas, which on MySQL "schemas" must then list.`,
      table: target,
    });
  }
}
